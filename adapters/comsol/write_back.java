
// The nodes of a previous write are removed only after all new nodes exist.
java.util.List<String> previousFeatures = java.util.Arrays.asList(model.component(componentTag).physics(physicsTag).feature().tags());
java.util.List<String> previousFunctions = java.util.Arrays.asList(model.func().tags());
java.util.Map<String, String> surfaceNamesByTag = new java.util.LinkedHashMap<String, String>();
String[] lines = records.toString().trim().split("\\r?\\n");
String[] functionSuffixes = {"re", "im"};
String errorMessage = null;
if (!lines[lines.length - 1].equals("end")) {
  errorMessage = "zetafield returned no result. Run the zetafield command in a terminal to see the error.";
}
try {
  for (int lineIndex = 0; lineIndex < lines.length; lineIndex++) {
    String[] fields = lines[lineIndex].split(" ");
    if (fields[0].equals("error")) {
      errorMessage = java.net.URLDecoder.decode(fields[1], "UTF-8");
    }
    if (fields[0].equals("note")) {
      message(java.net.URLDecoder.decode(fields[1], "UTF-8"));
    }
    boolean isRational = fields[0].equals("rational");
    if (!(fields[0].equals("surface") || isRational) || errorMessage != null) {
      continue;
    }
    String tagPrefix = fields[1];
    String surfaceName = java.net.URLDecoder.decode(fields[2], "UTF-8");
    String boundaryList = fields[3];
    String tag = tagPrefix + "a";
    for (char letter = 'b'; previousFeatures.contains(tag) || previousFunctions.contains(tag + "re") || previousFunctions.contains(tag + "im"); letter++) {
      tag = tagPrefix + letter;
    }
    surfaceNamesByTag.put(tag, surfaceName);
    for (int column = 0; !isRational && column < functionSuffixes.length; column++) {
      int rowCount = Integer.parseInt(fields[4]);
      String[][] table = new String[rowCount][];
      for (int row = 0; row < rowCount; row++) {
        String[] values = lines[lineIndex + 1 + row].split(" ");
        table[row] = new String[]{values[0], values[1 + column]};
      }
      String functionTag = tag + functionSuffixes[column];
      model.func().create(functionTag, "Interpolation");
      model.func(functionTag).set("funcname", functionTag);
      model.func(functionTag).set("table", table);
      model.func(functionTag).set("interp", "linear");
      model.func(functionTag).set("extrap", "const");
      model.func(functionTag).set("argunit", new String[]{"Hz"});
      model.func(functionTag).set("fununit", new String[]{"Pa*s/m"});
    }

    int[] boundaries = null;
    if (boundaryList.equals("-")) {
      for (String selectionTag : model.component(componentTag).selection().tags()) {
        boolean isBoundarySelection = java.util.Arrays.equals(model.component(componentTag).selection(selectionTag).dimension(), new int[]{2});
        if (boundaries == null && isBoundarySelection && model.component(componentTag).selection(selectionTag).label().equalsIgnoreCase(surfaceName)) {
          boundaries = model.component(componentTag).selection(selectionTag).entities(2);
        }
      }
    }
    else {
      String[] numbers = boundaryList.split(",");
      boundaries = new int[numbers.length];
      for (int index = 0; index < numbers.length; index++) {
        boundaries[index] = Integer.parseInt(numbers[index]);
      }
    }
    if (boundaries == null || boundaries.length == 0) {
      throw new RuntimeException("The model has no boundary selection with the label " + surfaceName + ". Add one.");
    }
    model.component(componentTag).physics(physicsTag).create(tag, "Impedance", 2);
    model.component(componentTag).physics(physicsTag).feature(tag).selection().set(boundaries);
    if (model.component(componentTag).physics(physicsTag).feature(tag).selection().entities(2).length != boundaries.length) {
      throw new RuntimeException("COMSOL accepts no impedance on some boundaries of " + surfaceName + ", which are probably interior to the acoustic domains. Remove the trim's domain from the physics interface.");
    }
    if (isRational) {
      model.component(componentTag).physics(physicsTag).feature(tag).set("ImpedanceModel", "RationalApproximation");
      model.component(componentTag).physics(physicsTag).feature(tag).set("Y_inf", fields[4]);
      for (int index = 5; index < fields.length; index++) {
        String[] items = fields[index].split(",");
        model.component(componentTag).physics(physicsTag).feature(tag).set(items[0], java.util.Arrays.copyOfRange(items, 1, items.length));
      }
      continue;
    }
    boolean hasZn = java.util.Arrays.asList(model.component(componentTag).physics(physicsTag).feature(tag).properties()).contains("Zn");
    model.component(componentTag).physics(physicsTag).feature(tag).set("ImpedanceModel", "UserDefined");
    model.component(componentTag).physics(physicsTag).feature(tag).set(hasZn ? "Zn" : "Zi", tag + "re(freq)+sqrt(-1)*" + tag + "im(freq)");
  }
}
catch (Exception exception) {
  errorMessage = String.valueOf(exception.getMessage());
}

// After a failure the new nodes are removed; after a success, the previous ones.
boolean hasFailed = errorMessage != null;
for (String tag : surfaceNamesByTag.keySet()) {
  String tagPrefix = tag.substring(0, tag.length() - 1);
  for (String featureTag : model.component(componentTag).physics(physicsTag).feature().tags()) {
    boolean isNew = featureTag.equals(tag);
    if (featureTag.startsWith(tagPrefix) && isNew == hasFailed) {
      model.component(componentTag).physics(physicsTag).feature().remove(featureTag);
    }
  }
  for (String functionTag : model.func().tags()) {
    boolean isNew = functionTag.startsWith(tag);
    if (functionTag.startsWith(tagPrefix) && isNew == hasFailed) {
      model.func().remove(functionTag);
    }
  }
}
if (hasFailed) {
  throw new RuntimeException(errorMessage);
}
for (String tag : surfaceNamesByTag.keySet()) {
  model.component(componentTag).physics(physicsTag).feature(tag).label("zetafield: " + surfaceNamesByTag.get(tag));
  if (java.util.Arrays.asList(model.func().tags()).contains(tag + "re")) {
    model.func(tag + "re").label("zetafield resistance: " + surfaceNamesByTag.get(tag));
    model.func(tag + "im").label("zetafield reactance: " + surfaceNamesByTag.get(tag));
  }
}
