String requestedPhysics = $physics;
String componentTag = null;
String physicsTag = null;
for (String candidateComponent : model.component().tags()) {
  for (String candidatePhysics : model.component(candidateComponent).physics().tags()) {
    boolean isAcoustic = java.util.Arrays.asList($physics_types).contains(model.component(candidateComponent).physics(candidatePhysics).getType());
    String label = model.component(candidateComponent).physics(candidatePhysics).label();
    if (isAcoustic && (requestedPhysics.isEmpty() || requestedPhysics.equalsIgnoreCase(candidatePhysics) || requestedPhysics.equalsIgnoreCase(label))) {
      if (physicsTag != null) {
        throw new RuntimeException("The model has the Pressure Acoustics interfaces " + physicsTag + " and " + candidatePhysics + "; expected one. Set requestedPhysics to a tag.");
      }
      componentTag = candidateComponent;
      physicsTag = candidatePhysics;
    }
  }
}
if (physicsTag == null) {
  throw new RuntimeException("The model has no interface " + requestedPhysics + " of the type " + java.util.Arrays.asList($physics_types) + ". Check requestedPhysics.");
}
StringBuilder records = new StringBuilder();
