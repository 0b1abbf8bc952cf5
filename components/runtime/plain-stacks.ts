// The SDK formats a stack trace for every promise that it makes, and both Node's mapping to the sources and its own are slow.
// Imported first by the program, so that Node does not even index the maps. The library leaves its callers' settings alone.
process.setSourceMapsEnabled(false);
Reflect.deleteProperty(Error, "prepareStackTrace");
