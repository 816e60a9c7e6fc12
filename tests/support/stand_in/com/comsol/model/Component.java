package com.comsol.model;

public class Component extends Node {
  final Model model;
  private final NodeList<Geometry> geometries = new NodeList<>(type -> new Geometry(this), "");
  private final NodeList<Selection> selections = new NodeList<>(type -> new Selection(this, 3), "Explicit");
  private final NodeList<Material> materials = new NodeList<>(type -> new Material(), "Common");
  private final NodeList<Physics> physics = new NodeList<>(type -> new Physics(this, type),
      "PressureAcoustics", "TransientPressureAcoustics", "PressureAcousticsTimeExplicit", "Circuit");
  private final NodeList<Mesh> meshes = new NodeList<>(type -> new Mesh(this), "");
  /** The manual promises only a mesh's own selections in its export, so a test can omit these. */
  public boolean exportsSelections = true;

  Component(Model model) { this.model = model; }

  public NodeList<Geometry> geom() { return geometries; }
  public Geometry geom(String tag) { return geometries.getNode(tag); }
  public NodeList<Selection> selection() { return selections; }
  public Selection selection(String tag) { return selections.getNode(tag); }
  public NodeList<Material> material() { return materials; }
  public Material material(String tag) { return materials.getNode(tag); }
  public NodeList<Physics> physics() { return physics; }
  public Physics physics(String tag) { return physics.getNode(tag); }
  public NodeList<Mesh> mesh() { return meshes; }
  public Mesh mesh(String tag) { return meshes.getNode(tag); }
  Geometry getGeometry() { return geom("geom1"); }

  public static class Material extends Node {
    private final Node basicProperties = new Node().declareProperties(
        "density", "soundspeed", "dynamicviscosity", "ratioofspecificheat", "heatcapacity", "thermalconductivity");

    public Node propertyGroup(String tag) {
      requireTrue(tag.equals("def"), "Unknown property group: " + tag);
      return basicProperties;
    }
  }
}
