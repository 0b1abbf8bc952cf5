import { Document, isCollection, isMap as isYamlMap, isNode, isScalar, type Node } from "yaml";
import { HIDDEN, withoutSecrets } from "../components/kubernetes/charts";
import { isKubeconfigContent } from "../components/runtime/kubeconfig-files";
import { isMap, mapValues } from "../components/spec/values";
import { type Command, EXIT, printJSON, printProblems } from "./command";
import { type ValidatedFile, validateStackFile } from "./stack-file";

/** Secrets may stand among the manifests, and in a chart's values. */
function hidden(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(hidden);
  return isMap(value) ? mapValues(withoutSecrets(value), hidden) : value;
}

function shownOf({ spec: { seed, shoots } }: ValidatedFile) {
  const kubeconfig = isKubeconfigContent(seed.kubeconfig ?? "") ? HIDDEN : seed.kubeconfig;
  return { seed: { ...seed, kubeconfig }, shoots: hidden(shoots) };
}

export function describeConfig(file: ValidatedFile): string {
  const { reconcile, credentials } = file.spec;
  const keys = Object.entries(credentials).filter(([, own]) => Object.keys(own).length > 0);
  const document = new Document(
    {
      ...shownOf(file),
      reconcile,
      credentials: mapValues(Object.fromEntries(keys), (own) => mapValues(own, () => HIDDEN)),
    },
    { aliasDuplicateObjects: false },
  );
  const annotate = (node: Node, path: string): void => {
    const isPlainList = isCollection(node) && node.items.every((item) => isScalar(item));
    if (!isCollection(node) || isPlainList) {
      const { place, isExact } = file.locate(path);
      if (isPlainList) node.flow = true;
      node.comment = ` ${isExact ? place : "default"}`;
    } else if (isYamlMap(node)) {
      for (const { key, value } of node.items)
        if (isNode(value)) annotate(value, path ? `${path}.${String(key)}` : String(key));
    } else {
      node.items.forEach((item, index) => isNode(item) && annotate(item, `${path}.${index}`));
    }
  };
  if (document.contents) annotate(document.contents, "");
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

export const command: Command = {
  arguments: ["FILE"],
  description:
    "Prints a stack's config as a run sees it: merged with its profiles and its project's, and with defaults. Each value\n" +
    "has the file and line that gave it. Credentials are hidden.",
  example: "seedbed config Pulumi.prod.yaml | grep version",
  options: { json: { description: 'Print {"seed": {...}, "shoots": {...}} instead, without the places' } },
  async run({ args: [path = ""], switches }) {
    const file = validateStackFile(path);
    printProblems(file.warnings);
    if (switches.has("json")) printJSON(shownOf(file));
    else process.stdout.write(describeConfig(file));
    return EXIT.ok;
  },
};
