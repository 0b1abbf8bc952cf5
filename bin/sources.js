const { dirname } = require("node:path");
const { compileFunction } = require("node:vm");

/**
 * Runs a TypeScript file of a checkout and returns its exports. It is bundled with its imports in memory each time, so no
 * build can be stale. A loader such as tsx inspects every file of every dependency too, which costs a second a run.
 */
module.exports = function runSource(filename) {
  // For a single build, esbuild's helper thread takes longer to start than it saves.
  process.env.ESBUILD_WORKER_THREADS ??= "0";
  const { outputFiles } = require("esbuild").buildSync({
    entryPoints: [filename],
    bundle: true,
    packages: "external",
    platform: "node",
    target: `node${process.versions.node}`,
    // Becomes a late `require`, since compiled text cannot `import()`.
    supported: { "dynamic-import": false },
    write: false,
    logLevel: "silent",
  });
  const loaded = { exports: {} };
  const scope = {
    module: loaded,
    exports: loaded.exports,
    // Resolves from the root package, whose `imports` policy/package.json would hide from the pack.
    require,
    __filename: filename,
    __dirname: dirname(filename),
  };
  compileFunction(outputFiles[0].text, Object.keys(scope), { filename })(...Object.values(scope));
  return loaded.exports;
};
