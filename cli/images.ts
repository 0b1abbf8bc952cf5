import { imageFor, mirrored } from "../components/kubernetes/images";
import type { StackSpec } from "../components/spec/parse";
import { warning } from "../components/spec/problems";
import { mirrorsOf } from "../components/spec/seed";
import { imagesOf } from "../policy/pods";
import { resourceOf } from "../policy/resource";
import { captureStack } from "./capture-stack";
import { type Command, EXIT, printJSON, printProblems } from "./command";
import { validateStackFile } from "./stack-file";

async function imagesIn(spec: StackSpec, stack: string): Promise<string[]> {
  const resources = (await captureStack(spec, stack)).map(resourceOf);
  return resources.flatMap((resource) => [...imagesOf(resource)].map(([, image]) => image));
}

/** Each image that the stack has pulled, with its upstream name. */
async function sourcesOf(spec: StackSpec, stack: string): Promise<{ source: string; image: string }[]> {
  const mirrors = mirrorsOf(spec.seed);
  // A pool's container runtime pulls this for every pod.
  const pause = Object.values(spec.shoots).flatMap((shoot) =>
    Object.keys(shoot.workers).length > 0 ? (shoot.nodeSettings.pauseImage ?? imageFor("pause", shoot)) : [],
  );
  // A rehearsal or an import runs on this, in a Job that no resource stands for.
  const copies = Object.values(spec.shoots).map((shoot) => imageFor("node", shoot));
  const unseen = [...pause, ...copies];
  const unmirrored = { ...spec, seed: { ...spec.seed, imageRegistry: undefined, imageMirrors: undefined } };
  const sources = new Map(
    [...(await imagesIn(unmirrored, stack)), ...unseen].map((one) => [mirrored(one, mirrors), one]),
  );
  // No mirror applies to the images in the user's own objects.
  const pulled = [...(await imagesIn(spec, stack)), ...unseen.map((one) => mirrored(one, mirrors))];
  return pulled.map((image) => ({ source: sources.get(image) ?? image, image }));
}

const OWN_CHARTS = "only the images that their values name are listed; `helm template` shows the rest";

export const command: Command = {
  arguments: ["FILE..."],
  description:
    "Prints each image that these stack files have the seed or a shoot pull, as it will be pulled. Needs no network.",
  example: "seedbed images Pulumi.prod.yaml --sources | xargs -n 2 crane copy",
  options: {
    sources: { description: "Put the upstream name before each" },
    json: { description: 'Print {"images": [{"source", "image"}]} instead of text' },
  },
  async run({ args: files, switches }) {
    const found = new Map<string, string>();
    for (const file of files) {
      const { stack, spec, warnings } = validateStackFile(file);
      const withCharts = Object.entries(spec.shoots).filter(([, { addons }]) => addons.charts.length > 0);
      printProblems([...warnings, ...withCharts.map(([name]) => warning(`shoots.${name}.addons.charts`, OWN_CHARTS))]);
      for (const { source, image } of await sourcesOf(spec, stack)) found.set(image, source);
    }
    const images = [...found.keys()].sort().map((image) => ({ source: found.get(image), image }));
    const lines = images.map(({ source, image }) => (switches.has("sources") ? `${source} ${image}\n` : `${image}\n`));
    if (switches.has("json")) printJSON({ images });
    else process.stdout.write(lines.join(""));
    return EXIT.ok;
  },
};
