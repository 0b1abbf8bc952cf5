const js = require("@eslint/js");
const globals = require("globals");
const { relative, resolve, dirname } = require("node:path");
const typescript = require("typescript-eslint");

const SHARED = [
  "components/kubernetes",
  "components/clouds",
  "components/spec",
  "components/pki",
  "components/runtime",
];

/** What each folder may import from the rest of the project; the first match counts. docs/architecture.md gives the reasons. */
const LAYERS = {
  "agent/copy": [
    "agent",
    "components/kubernetes",
    ...["rest", "discovery", "metrics"].map((name) => `components/runtime/${name}`),
  ],
  agent: [],
  "components/kubernetes": [],
  "components/clouds": ["components/kubernetes"],
  "components/spec": [
    "components/kubernetes",
    "components/clouds",
    "components/addons/catalog",
    "agent/layout",
    "agent/settings",
  ],
  "components/addons/catalog": ["components/kubernetes", "components/spec/fields", "components/addons/eviction"],
  "components/addons/eviction.ts": [],
  "components/config": ["components/kubernetes", "components/spec"],
  "components/runtime": ["components/kubernetes"],
  "components/pki": ["components/kubernetes", "components/runtime"],
  ...Object.fromEntries(
    ["control-plane", "machines", "hosts", "addons", "monitoring", "reconciler"].map((part) => [
      `components/${part}`,
      SHARED,
    ]),
  ),
  "components/records": SHARED,
  "components/guards": [
    ...SHARED,
    "components/records",
    "components/control-plane",
    "components/machines",
    "components/hosts",
    "agent/etcd",
  ],
  "components/seed": [...SHARED, "components/records", "components/guards", "components/control-plane"],
  "components/lifecycle": [...SHARED, "components/records", "components/guards", "components/control-plane", "agent"],
  "components/summary": [...SHARED, "components/records", "components/guards", "components/machines"],
  components: [],
  policy: ["components/kubernetes", "bin"],
  cli: ["components", "policy", "agent"],
  provider: ["components"],
  "index.ts": ["components/index"],
};

/** What a folder may also name in an `import type`, which loads nothing. */
const TYPES = {
  "components/addons/catalog": ["components/spec", "components/addons"],
  "components/records": ["components/hosts", "agent"],
};

const within = (path, folder) => path === folder || path.startsWith(`${folder}/`);

const layers = {
  meta: { messages: { crossed: "{{layer}} may import only: {{allowed}}" } },
  create(context) {
    const file = relative(__dirname, context.filename);
    const layer = Object.keys(LAYERS).find((folder) => within(file, folder));
    const check = ({ source, importKind }) => {
      if (!layer || !source?.value?.startsWith(".")) return;
      const target = relative(__dirname, resolve(dirname(context.filename), source.value)).replace(
        /^components$/,
        "components/index",
      );
      const allowed = [layer, ...LAYERS[layer], ...((importKind === "type" && TYPES[layer]) || [])];
      if (allowed.some((folder) => within(target, folder))) return;
      context.report({
        node: source,
        messageId: "crossed",
        data: { layer, allowed: allowed.join(", ") },
      });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportNamedDeclaration: check,
      ExportAllDeclaration: check,
    };
  },
};

module.exports = typescript.config(
  { ignores: ["dist", ".sandbox*"] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    plugins: { seedbed: { rules: { layers } } },
    rules: {
      "seedbed/layers": "error",
      eqeqeq: "error",
      "max-lines": ["error", 400],
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }],
    },
  },
  {
    files: ["components/{kubernetes,clouds,spec,config,addons/catalog}/**", "components/addons/eviction.ts"],
    rules: {
      "@typescript-eslint/no-restricted-imports": [
        "error",
        {
          patterns: [
            {
              group: ["@pulumi/*"],
              allowTypeImports: true,
              message: "This layer is pure: it may use Pulumi's types only.",
            },
          ],
        },
      ],
    },
  },
  // These load other files late, and `import()` would need the names of the compiled ones.
  {
    files: ["**/*.js", "cli/{dispatch,render}.ts", "components/spec/cel.ts"],
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    files: ["test/**"],
    languageOptions: { globals: globals.mocha },
    rules: { "@typescript-eslint/no-explicit-any": "off" },
  },
);
