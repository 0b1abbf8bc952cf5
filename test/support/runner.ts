/** What a Reconciler needs around it on the sandbox: an image, a git server, and a stack that deploys it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, realpathSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { buildSync } from "esbuild";
import { imageArchive } from "../../sandbox/images/archive";
import { loadImages } from "../../sandbox/images/load";
import { busyboxShell } from "../../sandbox/images/userland";
import { registry, seedNode } from "../../sandbox/layout";
import { seed as seedMachine } from "../../sandbox/machine/machine";
import { findOnPath } from "../../sandbox/support/process";
import { tool } from "./api-server";
import { writeFiles } from "./files";
import { ROOT, run, succeeds } from "./stack";

const NPM = dirname(dirname(realpathSync(findOnPath("npm", process.env.PATH))));

/** Stands in for Pulumi's own image. `texts` are more files for it. */
export async function loadRunnerImage(texts) {
  const folder = writeFiles({
    npm: `#!/bin/sh\nexec node /npm/bin/npm-cli.js "$@"\n`,
    host: `#!/bin/sh\nexec node /language-host.cjs "$@"\n`,
  });
  const outfile = join(folder, "host.cjs");
  buildSync({ entryPoints: [join(ROOT, "sandbox/pulumi/language-host.ts")], bundle: true, platform: "node", outfile });
  const remote = join((await run("git", ["--exec-path"])).stdout.trim(), "git-remote-http");
  const shell = await busyboxShell();
  const provider = await tool("pulumi-resource-kubernetes");
  const own = {
    "/etc/passwd": "root:x:0:0::/root:/bin/sh\n",
    // The sandbox's build of the provider reads it from its own folder.
    "/usr/bin/schema.json": readFileSync(join(dirname(provider), "schema.json"), "utf8"),
  };
  const programs = {
    ...shell.programs,
    [remote]: remote,
    "/language-host.cjs": outfile,
    "/usr/bin/git": findOnPath("git", process.env.PATH),
    "/usr/bin/node": process.execPath,
    "/usr/bin/npm": join(folder, "npm"),
    "/usr/bin/pulumi": await tool("pulumi"),
    "/usr/bin/pulumi-language-nodejs": join(folder, "host"),
    "/usr/bin/pulumi-resource-kubernetes": provider,
  };
  const image = `${registry}/runner:${Date.now()}`;
  await loadImages(seedMachine, [
    await imageArchive(image, { ...shell, programs, texts: { ...texts, ...own } }, folder),
  ]);
  return image;
}

/** Serves a folder's repository over HTTP, to one login only. */
export async function serveRepository(folder, { username, password }) {
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`)
      return void response.writeHead(401, { "www-authenticate": "Basic" }).end();
    const { pathname, search } = new URL(request.url, "http://git");
    const env = {
      ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: folder, GIT_HTTP_EXPORT_ALL: "1", PATH_INFO: pathname },
      ...{
        REQUEST_METHOD: request.method,
        QUERY_STRING: search.slice(1),
        CONTENT_TYPE: request.headers["content-type"],
      },
      GIT_PROTOCOL: request.headers["git-protocol"] as string,
    };
    const backend = spawn("git", ["http-backend"], { env });
    request.pipe(backend.stdin);
    const answer = await buffer(backend.stdout);
    const end = answer.indexOf("\r\n\r\n");
    const headers = answer.subarray(0, end).toString().split("\r\n");
    response.writeHead(200, Object.fromEntries(headers.map((line) => line.split(": ")))).end(answer.subarray(end + 4));
  });
  await once(server.listen(0, seedNode.address).unref(), "listening");
  return `http://${seedNode.address}:${(server.address() as any).port}/.git`;
}

/** Deploys one with Pulumi. The sandbox reaches no registry, so its pods get this checkout and npm from the host. */
export async function deployReconciler(name, args) {
  const program = `
    const { Provider } = require("@pulumi/kubernetes");
    const { Reconciler } = require(${JSON.stringify(ROOT)});
    const transformations = [({ type, props, opts }) => {
      const pod = type.endsWith("CronJob") && props.spec.jobTemplate.spec.template.spec;
      for (const [name, path] of pod ? Object.entries(${JSON.stringify({ checkout: ROOT, npm: NPM })}) : []) {
        pod.volumes.push({ name, hostPath: { path } });
        for (const container of [...pod.initContainers, ...pod.containers])
          container.volumeMounts.push({ name, mountPath: "/" + name, readOnly: true });
      }
      return { props, opts };
    }];
    const provider = new Provider("home", { kubeconfig: process.env.SEEDBED_SEED_KUBECONFIG });
    new Reconciler(${JSON.stringify(name)}, ${JSON.stringify(args)}, { provider, transformations });`;
  const project = "name: home\nmain: index.js\nruntime: {name: nodejs, options: {typescript: false}}\n";
  const cwd = writeFiles({ "Pulumi.yaml": project, "index.js": program });
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  const pulumi = (...words) => succeeds(run("pulumi", [...words, "--non-interactive"], { cwd }));
  await pulumi("stack", "init", args.namespace);
  await pulumi("up", "--yes", "--skip-preview");
  return () => pulumi("destroy", "--yes", "--skip-preview", "--remove");
}
