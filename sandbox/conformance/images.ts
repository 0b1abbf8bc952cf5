/** Stand-ins for the images that upstream's tests run: its own programs, with Debian's tools in place of Alpine's. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ImageContents, imageArchive, LIBRARIES } from "../images/archive";
import { imageContents } from "../images/catalog";
import { busyboxShell } from "../images/userland";
import { condaProgram } from "../tools/conda";
import { debianPackages } from "../tools/debian";
import { kubernetesProgram, kubernetesSource } from "../tools/kubernetes";

const NGINX_CONFIG = `user root;
pid /tmp/nginx.pid;
events {}
http {
  access_log off;
  ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path /tmp/${kind};`).join(" ")}
  server { listen 80; listen [::]:80; root /usr/share/nginx/html; }
}
`;

/** BusyBox, with these programs of Debian's packages in place of its own. */
async function userland(
  packages: [string, ...string[]],
  names: Readonly<Record<string, string>>,
): Promise<ImageContents> {
  const [shell, root] = [await busyboxShell(), await debianPackages(...packages)];
  const find = (file: string) =>
    ["usr/bin", "bin", "usr/sbin"].map((folder) => join(root, folder, file)).find(existsSync);
  const programs = Object.fromEntries(
    Object.entries(names).map(([name, file]) => [`/bin/${name}`, find(file) ?? file]),
  );
  return {
    programs: { ...shell.programs, ...programs },
    links: Object.fromEntries(Object.entries(shell.links ?? {}).filter(([path]) => !(path in programs))),
    libraryPath: [LIBRARIES, LIBRARIES.replace("/usr", "")].map((folder) => join(root, folder)).join(":"),
  };
}

/** Its shell is bash, since that of Debian's BusyBox would prefer its own `nc` and `ip`. */
async function networkTools(): Promise<ImageContents> {
  const same = ["bash", "curl", "dig", "nslookup", "ip", "ss", "socat", "getent"];
  const tools = await userland(
    ["bash", "curl", "bind9-dnsutils", "bind9-libs", "netcat-openbsd", "iproute2", "socat", "libc-bin"],
    {
      ...Object.fromEntries(same.map((name) => [name, name])),
      sh: "bash",
      nc: "nc.openbsd",
    },
  );
  return { ...tools, programs: { ...tools.programs, "/coredns": await condaProgram("coredns", "1.8.4", "coredns") } };
}

async function agnhost(
  version: string,
  Cmd: string[],
  files: Readonly<Record<string, string>> = {},
): Promise<ImageContents> {
  const [tools, source] = [await networkTools(), join(await kubernetesSource(version), "test", "images")];
  const data = {
    "/localhost.crt": "agnhost/porter/localhost.crt",
    "/localhost.key": "agnhost/porter/localhost.key",
    ...files,
  };
  return {
    ...tools,
    programs: {
      ...tools.programs,
      ...Object.fromEntries(Object.entries(data).map(([path, file]) => [path, join(source, file)])),
      "/agnhost": await kubernetesProgram("agnhost", version, "k8s.io/kubernetes/test/images/agnhost"),
    },
    links: { ...tools.links, "/agnhost-2": "agnhost" },
    texts: { "/uploads/.keep": "" },
    config: { Entrypoint: ["/agnhost"], Cmd },
  };
}

const pet = (name: string) => (version: string) =>
  agnhost(version, ["test-webserver"], {
    "/data.json": `${name}/html/data.json`,
    [`/${name}.jpg`]: `${name}/html/${name}.jpg`,
  });

/** By the last part of the image's name. */
const RECIPES: Readonly<Record<string, (version: string) => Promise<ImageContents>>> = {
  agnhost: (version) => agnhost(version, ["pause"]),
  kitten: pet("kitten"),
  nautilus: pet("nautilus"),
  pause: () => imageContents({ name: "pause" }),
  // The shell of Debian's BusyBox drops variables with names such as `data-1`.
  busybox: async () => ({ ...(await userland(["bash"], { sh: "bash" })), config: { Cmd: ["sh"] } }),
  etcd: () => imageContents({ name: "etcd" }),
  "glibc-dns-testing": networkTools,
  nginx: async () => ({
    ...(await userland(["nginx"], { nginx: "nginx" })),
    texts: {
      "/etc/nginx/nginx.conf": NGINX_CONFIG,
      "/usr/share/nginx/html/index.html": "<h1>Welcome to nginx!</h1>\n",
    },
    config: { Cmd: ["nginx", "-e", "stderr", "-g", "daemon off;"] },
  }),
  nonewprivs: async (version) => ({
    programs: { "/bin/nnp": await kubernetesProgram("nnp", version, "k8s.io/kubernetes/test/images/nonewprivs") },
    setuid: ["/bin/nnp"],
    config: { Cmd: ["nnp"] },
  }),
  "sample-apiserver": async (version) => ({
    programs: { "/sample-apiserver": await kubernetesProgram("sample-apiserver", version, "k8s.io/sample-apiserver") },
    config: { Entrypoint: ["/sample-apiserver"] },
  }),
};

/** Archives for those of the references that have a recipe. */
export async function testImages(references: readonly string[], version: string): Promise<string[]> {
  const archives = [];
  for (const reference of references.filter((name) => name.startsWith("registry.k8s.io/"))) {
    const recipe = RECIPES[/([^/]+):/.exec(reference)?.[1] ?? ""];
    if (recipe) archives.push(await imageArchive(reference, await recipe(version)));
  }
  return archives;
}
