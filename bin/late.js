const { createRequire, Module } = require("node:module");

/** What the SDKs load at their start and a run of Seedbed has no use for. Together it takes longer to load than all the rest. */
const LATE = {
  "@pulumi/pulumi": [
    // For dynamic providers.
    "./typescript-shim",
    "@npmcli/arborist",
    "normalize-package-data",
    // For programs that drive Pulumi, or are a provider.
    "./automation",
    "./provider",
    // For `--tracing`.
    "@opentelemetry/exporter-zipkin",
    "@opentelemetry/instrumentation",
    "@opentelemetry/instrumentation-grpc",
    "@opentelemetry/resources",
    "@opentelemetry/sdk-trace-base",
    "@opentelemetry/sdk-trace-node",
    // Nothing reads this one, so it never loads: it would replace the stack traces' format.
    "source-map-support/register",
  ],
  // For folders of YAML files.
  "@pulumi/kubernetes": ["glob"],
};

/** Stands in for a module, and loads it when one of its exports is first read. */
function postpone(filename) {
  const standIn = Object.assign(new Module(filename), { filename, loaded: true });
  standIn.exports = new Proxy(
    {},
    {
      get(_, key) {
        // Keeps TypeScript's import helpers from copying the exports.
        if (key === "__esModule") return true;
        if (require.cache[filename] === standIn) delete require.cache[filename];
        const real = require(filename);
        return key === "default" && !real.__esModule ? real : real[key];
      },
    },
  );
  require.cache[filename] ??= standIn;
}

for (const [sdk, names] of Object.entries(LATE)) {
  const { resolve } = createRequire(require.resolve(sdk));
  for (const name of names) {
    try {
      postpone(resolve(name));
    } catch {
      // Another version of the SDK need not have it.
    }
  }
}
