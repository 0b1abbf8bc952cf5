import { parseJoin, parseVersioned } from "./arguments";
import { runConformance } from "./conformance/run";
import { exec } from "./exec";
import { buildDownloads, serveMirror } from "./hosts/downloads";
import { startHost, stopHost } from "./hosts/host";
import { hostImage } from "./hosts/image";
import { imageNames, imageReference, preloadedImages } from "./images/catalog";
import { buildImages, provideImages } from "./images/load";
import { pushImages } from "./images/push";
import { kubernetesVersion, privateRegistry } from "./layout";
import { start } from "./start";
import { removeSandbox } from "./stop";
import { runSuites } from "./suites";
import { UsageError } from "./support/errors";
import { exclusively } from "./support/lock";
import { tool, toolNames } from "./tools/catalog";
import { seedParts, up } from "./up";
import { addWorker, removeWorker } from "./worker/worker";

export interface SandboxCommand {
  readonly usage: string;
  readonly summary: string;
  readonly details?: string;
  /** Returns the exit status, or nothing for success. */
  readonly run: (args: string[]) => Promise<number | void>;
}

const withoutArguments =
  (work: () => Promise<void>) =>
  async (args: string[]): Promise<void> => {
    if (args.length > 0) throw new UsageError(`unexpected argument "${args[0]}"`);
    await work();
  };

export const commands: Readonly<Record<string, SandboxCommand>> = {
  start: {
    usage: "start",
    summary: "start the seed, deploy stack dev on it, and join a worker to the shoot demo",
    run: withoutArguments(start),
  },
  up: {
    usage: "up",
    summary: "start the seed alone, with network policies enforced, and leave it running",
    run: withoutArguments(() => up()),
  },
  exec: {
    usage: "exec COMMAND [ARGUMENT]...",
    summary: "run a command with the sandbox's network, tools and Pulumi state",
    details: "pulumi, kubectl, etcdctl and etcdutl are on PATH. KUBECONFIG is the seed's unless you have set one.",
    run: async ([program, ...args]) => {
      if (!program) throw new UsageError("exec needs a command");
      return exec([program, ...args]);
    },
  },
  images: {
    usage: "images NAME[@KUBERNETES_VERSION]...",
    summary: "build images, load them into every node, and print their references",
    details: `The version defaults to ${kubernetesVersion}. Names: ${imageNames.join(", ")}.`,
    run: async (args) => {
      if (args.length === 0) throw new UsageError("images needs at least one name");
      const images = args.map((text) => parseVersioned(text, imageNames));
      await provideImages(images);
      console.log(images.map(imageReference).join("\n"));
    },
  },
  push: {
    usage: "push [NAME[@KUBERNETES_VERSION]]...",
    summary: "start the registry, put images into it, and print its address and login",
    run: async (args) => {
      await pushImages(await buildImages(args.map((text) => parseVersioned(text, imageNames))));
      console.log(JSON.stringify(privateRegistry));
    },
  },
  tool: {
    usage: "tool NAME[@VERSION]",
    summary: "print the path of a program, fetching it first if needed; needs no running seed",
    details: `Programs from conda-forge take any version that it has; a later Kubernetes is built from source. Names: ${toolNames.join(", ")}.`,
    run: async ([text, ...rest]) => {
      if (!text || rest.length > 0) throw new UsageError("tool needs exactly one name");
      const { name, version } = parseVersioned(text, toolNames);
      console.log(await tool(name, version));
    },
  },
  worker: {
    usage:
      "worker add NAME --server IP:PORT --token TOKEN --ca-cert-hash HASH [--version VERSION] [--timeout SECONDS] [--families IPv4,IPv6] | worker remove NAME",
    summary: "join a new node to a shoot with kubeadm and print its address, or switch one off",
    details: `The version defaults to ${kubernetesVersion} and the timeout to 60. Removing a worker leaves its Node object in the shoot.`,
    run: async ([action, name, ...flags]) => {
      if (action === "add" && name) return console.log(await addWorker(name, parseJoin(flags)));
      if (action === "remove" && name && flags.length === 0) return removeWorker(name);
      throw new UsageError("worker needs add or remove, and a name");
    },
  },
  host: {
    usage: "host start NAME... | host stop NAME | host remove NAME | host mirror [VERSION]",
    summary: "start bare Debian machines for a pool of hosts, switch one off or delete it, or serve what they download",
    details:
      "`start` prints the pool's `hosts`. `mirror` prints the shoot's `nodeSettings`. docs/sandbox.md has a whole pool.",
    run: async ([action, ...names]) => {
      const [name] = names;
      if (action === "mirror") return console.log(JSON.stringify(await serveMirror(name ?? kubernetesVersion)));
      if (action === "stop" && name) return stopHost(name);
      if (action === "remove" && name) return removeWorker(name);
      if (action !== "start" || !name) throw new UsageError("host needs start, stop or remove and a name, or mirror");
      const hosts = await Promise.all(names.map(async (one) => [one, await startHost(one)]));
      console.log(JSON.stringify(Object.fromEntries(hosts)));
    },
  },
  suites: {
    usage: "suites FILE...",
    summary: "run test files side by side, each on a fresh seed of its own",
    details: "They start in the order given, so name the longest first. The sandbox of `up` and `start` is left alone.",
    run: async (files) => {
      if (files.length === 0) throw new UsageError("suites needs at least one file");
      return runSuites(files);
    },
  },
  build: {
    usage: "build",
    summary: "build the tools and images of a seed, a worker and a host, and start nothing",
    run: withoutArguments(async () => {
      await seedParts(true);
      await buildImages(preloadedImages("worker"));
      await Promise.all([hostImage(), buildDownloads(kubernetesVersion)]);
    }),
  },
  conformance: {
    usage: "conformance [--after-rollback] [PATTERN]",
    summary: "run Kubernetes' conformance tests against a shoot with two workers",
    details:
      "PATTERN is a regular expression for the tests' titles. The first run builds Kubernetes and its tests from source. " +
      "With --after-rollback, the shoot goes up a minor and back, and gets the older minor's tests.",
    run: async (words) => {
      const [focus, ...rest] = words.filter((word) => word !== "--after-rollback");
      if (rest.length > 0) throw new UsageError("conformance takes one pattern; put it in quotes");
      return runConformance(focus, words.includes("--after-rollback"));
    },
  },
  stop: {
    usage: "stop",
    summary: "end everything that the sandbox runs and delete .sandbox; the cache of tools stays",
    run: withoutArguments(() => exclusively(removeSandbox)),
  },
};
