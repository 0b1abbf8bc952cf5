import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { z } from "zod";

const decoded = z.base64().transform((text) => Buffer.from(text, "base64"));
const entries = z.array(z.looseObject({ name: z.string() }));

const file = z.object({
  "current-context": z.string().optional(),
  contexts: entries,
  clusters: entries,
  users: entries,
});
const link = z.object({ cluster: z.string(), user: z.string() });
const cluster = z.strictObject({ server: z.url({ protocol: /^https$/ }), "certificate-authority-data": decoded });
const user = z.strictObject({ "client-certificate-data": decoded, "client-key-data": decoded });

export interface PlainLogin {
  readonly context: string;
  readonly server: string;
  readonly tls: { readonly ca: Buffer; readonly cert: Buffer; readonly key: Buffer };
}

/**
 * The login in a kubeconfig that holds a server and three certificates and nothing else, as every shoot's does. Loading the
 * client library takes half a second of each run, so it is kept for all others, and for saying what is wrong with a file.
 */
export function plainLogin(
  source: { readonly content: string } | { readonly path: string },
  wanted: string | undefined,
): PlainLogin | undefined {
  try {
    const config = file.parse(
      parse("content" in source ? source.content : readFileSync(source.path, "utf8"), { logLevel: "error" }),
    );
    const context = wanted || (config["current-context"] ?? "");
    const find = (list: z.output<typeof entries>, name: string) => list.find((entry) => entry.name === name);
    const names = link.parse(find(config.contexts, context)?.context);
    const { server, "certificate-authority-data": ca } = cluster.parse(find(config.clusters, names.cluster)?.cluster);
    const { "client-certificate-data": cert, "client-key-data": key } = user.parse(
      find(config.users, names.user)?.user,
    );
    return { context, server, tls: { ca, cert, key } };
  } catch {
    return undefined;
  }
}
