package com.comsol.model;

import static com.comsol.model.Node.requireTrue;

import com.comsol.model.util.ModelUtil;
import java.io.Serializable;
import java.util.*;

/**
 * The plane waves in a duct at one frequency, for exp(+iωt), by transfer matrices. The source is on
 * the first boundary and the termination on the last. Features on the side walls have no effect.
 */
class DuctField implements Serializable {
  /** The complex density and sound speed of a domain. */
  record Fluid(Complex density, Complex soundSpeed) implements Serializable {}

  final Map<String, Double> variables; // the parameters and freq, as they were solved
  final List<Fluid> fluids = new ArrayList<>(); // by domain, from the first
  private final Physics physics;
  private final Complex endAdmittance;
  private final Complex endPressure;

  DuctField(Physics physics, Map<String, Double> variables) {
    this.physics = physics;
    this.variables = new LinkedHashMap<>(variables);
    for (int domain : physics.selection().getNumbers()) {
      requireTrue(domain == fluids.size() + 1, "Expected consecutive domains from the first");
      fluids.add(evaluateFluid(physics.findFeature(3, domain)));
    }
    Node termination = physics.findFeature(2, Geometry.getBoundary(fluids.size(), 0, 1));
    endAdmittance = termination == null ? Complex.of(0) : evaluateAdmittance(termination);
    endPressure = evaluateProperty(physics.findFeature(2, 1), "nvel").divide(propagateFromEnd(0)[1]);
  }

  Complex evaluatePressure(double x) { return propagateFromEnd(x)[0].multiply(endPressure); }

  private Complex evaluateProperty(Node node, String name) {
    return Expression.evaluate(node.getString(name), physics.component.model, variables);
  }

  private Complex evaluateAdmittance(Node feature) {
    requireTrue(feature.getString("ImpedanceModel").equals("UserDefined"), "Expected a user-defined impedance");
    return Complex.of(1).divide(evaluateProperty(feature, ModelUtil.impedanceName));
  }

  private Complex evaluateMaterialProperty(String name) {
    return evaluateProperty(physics.component.material("mat1").propertyGroup("def"), name);
  }

  /** A property's own value counts only if its source is set to userdef. */
  private Complex evaluateInput(Node feature, String name, String materialName) {
    return feature.getString(name + "_mat").equals("userdef") ? evaluateProperty(feature, name) : evaluateMaterialProperty(materialName);
  }

  private Fluid evaluateFluid(Node feature) {
    if (feature.type.equals(Physics.FLUID)) {
      return new Fluid(evaluateInput(feature, "rho", "density"), evaluateInput(feature, "c", "soundspeed"));
    }
    if (feature.getString("FluidModel").equals("JohnsonChampouxAllard")) return evaluateJcaFluid(feature);
    requireTrue(feature.getString("Constants").equals("Miki"), "Expected the constants of Miki");
    Complex density = evaluateMaterialProperty("density");
    double ratio = density.re() * variables.get("freq") / evaluateInput(feature, "Rf", "Rf").re();
    Complex index = new Complex(0.122, -0.180).multiply(Math.pow(ratio, -0.618)).add(Complex.of(1));
    Complex impedance = new Complex(0.079, -0.120).multiply(Math.pow(ratio, -0.632)).add(Complex.of(1));
    return new Fluid(density.multiply(impedance).multiply(index), evaluateMaterialProperty("soundspeed").divide(index));
  }

  private Fluid evaluateJcaFluid(Node feature) {
    double omega = 2 * Math.PI * variables.get("freq");
    double density = evaluateMaterialProperty("density").re();
    double viscosity = evaluateMaterialProperty("dynamicviscosity").re();
    double gamma = evaluateMaterialProperty("ratioofspecificheat").re();
    double prandtl = viscosity * evaluateMaterialProperty("heatcapacity").re() / evaluateMaterialProperty("thermalconductivity").re();
    double porosity = evaluateInput(feature, "epsilon_p", "porosity").re();
    double tortuosity = evaluateInput(feature, "tau", "tau").re();
    double drag = evaluateInput(feature, "Rf", "Rf").re() * porosity;
    double viscousLength = evaluateInput(feature, "Lv", "Lv").re();
    double thermalRatio = omega * density * prandtl * Math.pow(evaluateInput(feature, "Lth", "Lth").re(), 2) / viscosity;

    Complex one = Complex.of(1);
    Complex viscousRoot = new Complex(1, 4 * omega * viscosity * density * Math.pow(tortuosity / (drag * viscousLength), 2)).sqrt();
    Complex effectiveDensity = viscousRoot.divide(new Complex(0, omega * density * tortuosity / drag)).add(one).multiply(tortuosity * density / porosity);
    Complex conduction = new Complex(1, thermalRatio / 16).sqrt().divide(new Complex(0, thermalRatio / 8)).add(one);
    double adiabaticModulus = density * Math.pow(evaluateMaterialProperty("soundspeed").re(), 2);
    Complex modulus = Complex.of(adiabaticModulus / porosity).divide(Complex.of(1 - gamma).divide(conduction).add(Complex.of(gamma)));
    return new Fluid(effectiveDensity, modulus.divide(effectiveDensity).sqrt());
  }

  /** Returns the pressure and the velocity at x, for a unit pressure at the end. */
  private Complex[] propagateFromEnd(double x) {
    List<Double> planes = physics.component.getGeometry().planes;
    Complex pressure = Complex.of(1);
    Complex velocity = endAdmittance;
    for (int domain = fluids.size(); domain > 0 && planes.get(domain) > x; domain--) {
      Fluid fluid = fluids.get(domain - 1);
      double length = planes.get(domain) - Math.max(x, planes.get(domain - 1));
      Complex phase = Complex.of(2 * Math.PI * variables.get("freq") * length).divide(fluid.soundSpeed);
      Complex impedance = fluid.density.multiply(fluid.soundSpeed);
      Complex coupling = Complex.I.multiply(phase.sin());
      Complex nextPressure = pressure.multiply(phase.cos()).add(coupling.multiply(impedance).multiply(velocity));
      velocity = velocity.multiply(phase.cos()).add(coupling.divide(impedance).multiply(pressure));
      pressure = nextPressure;
    }
    return new Complex[] {pressure, velocity};
  }
}
