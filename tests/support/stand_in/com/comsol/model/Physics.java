package com.comsol.model;

import com.comsol.model.util.ModelUtil;
import java.util.*;

/** A physics interface. A later feature overrides the previous ones on shared entities. */
public class Physics extends Node {
  static final String FLUID = "FrequencyPressureAcousticsModel";
  static final String POROUS = "PoroacousticsModel";
  private static final String INITIAL_VALUES = "init";
  private static final Map<String, Integer> DIMENSIONS =
      Map.of(FLUID, 3, POROUS, 3, INITIAL_VALUES, 3, "Impedance", 2, "NormalVelocity", 2);

  final Component component;
  private final Selection domains;
  private final NodeList<Feature> features = new NodeList<>(Feature::new, DIMENSIONS.keySet().toArray(new String[0]));

  Physics(Component component, String type) {
    this.component = component;
    domains = new Selection(component, 3);
    domains.all();
    if (type.equals("PressureAcoustics")) {
      features.create("fpam1", FLUID).selection().all();
      features.create("init1", INITIAL_VALUES).selection().all();
    }
  }

  public NodeList<Feature> feature() { return features; }
  public Feature feature(String tag) { return features.getNode(tag); }
  public Selection selection() { return domains; }

  public Feature create(String tag, String type, int dimension) {
    requireTrue(DIMENSIONS.getOrDefault(type, dimension) == dimension, "Wrong dimension for " + type);
    return features.create(tag, type);
  }

  /** Returns the feature that applies to a boundary or a domain, or null. */
  Feature findFeature(int dimension, int number) {
    return features.getActiveNodes().stream()
        .filter(feature -> !feature.type.equals(INITIAL_VALUES) && feature.selection.hasEntity(dimension, number))
        .reduce(null, (previous, feature) -> feature);
  }

  private boolean isExterior(int boundary) {
    return Arrays.stream(domains.getNumbers()).flatMap(domain -> Geometry.getEntities(domain, 2)).filter(number -> number == boundary).count() == 1;
  }

  public class Feature extends Node {
    private final Selection selection;

    Feature(String type) {
      selection = new Selection(component, DIMENSIONS.get(type));
      selection.filter = DIMENSIONS.get(type) == 2 ? number -> isExterior(number) : number -> domains.hasEntity(3, number);
      switch (type) {
        case "Impedance" -> {
          declareProperties("ImpedanceModel=UserDefined|RCL", ModelUtil.impedanceName);
          // The rational approximation exists only in the time domain, and not in versions that have Zi.
          if (!Physics.this.type.equals("PressureAcoustics") && ModelUtil.impedanceName.equals("Zn")) {
            declareProperties("ImpedanceModel=UserDefined|RCL|RationalApproximation", "Y_inf").declareArrays("R", "xi", "Q", "zeta");
          }
        }
        case "NormalVelocity" -> declareProperties("nvel");
        case FLUID -> declareMaterialProperties("rho", "c");
        case POROUS -> {
          declareProperties("FluidModel=EmpiricalPorous|JohnsonChampouxAllard", "Constants=DelanyBazley|Miki|Qunli", "FluidMaterial=dommat|mat1");
          declareMaterialProperties("Rf", "epsilon_p", "tau", "Lv", "Lth");
        }
        default -> {}
      }
    }

    private void declareMaterialProperties(String... names) {
      for (String name : names) declareProperties(name, name + "_mat=from_mat|userdef");
    }

    public Selection selection() { return selection; }

    /** For tests: the real and the imaginary part of a rational admittance, at a frequency in Hz. */
    public double[] evaluateRationalAdmittance(double frequency) {
      requireTrue(getString("ImpedanceModel").equals("RationalApproximation"), "Expected a rational approximation");
      Complex argument = new Complex(0, frequency);
      Complex sum = evaluateText(getString("Y_inf"));
      for (String[] names : new String[][] {{"R", "xi"}, {"Q", "zeta"}}) {
        String[] residues = getStringArray(names[0]);
        String[] poles = getStringArray(names[1]);
        requireTrue(residues.length == poles.length, "Expected one residue for each pole");
        for (int index = 0; index < poles.length; index++) {
          Complex residue = evaluateText(residues[index]);
          Complex offset = evaluateText(poles[index]).multiply(-1);
          Complex term = residue.divide(argument.add(offset));
          if (names[0].equals("Q")) term = term.add(residue.conjugate().divide(argument.add(offset.conjugate()))).multiply(0.5);
          sum = sum.add(term);
        }
      }
      return new double[] {sum.re(), sum.im()};
    }

    private Complex evaluateText(String text) { return Expression.evaluate(text, component.model, component.model.param().numbers); }
  }
}
