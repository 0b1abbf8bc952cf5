import ipaddr from "ipaddr.js";
import { hostOf, contains, parseRange } from "../kubernetes/addresses";

/**
 * The proxy that kubectl and the Pulumi provider take from the environment. Node's libraries have other rules: they know
 * neither parent domains nor ranges, and heed npm's settings, so they would send half of a run another way.
 */
export function proxyFor(server: URL, env = process.env): string | undefined {
  const read = (name: string) => env[name] || env[name.toLowerCase()] || "";
  const proxy = read(server.protocol === "http:" ? "HTTP_PROXY" : "HTTPS_PROXY");
  const host = hostOf(server);
  const port = server.port || (server.protocol === "http:" ? "80" : "443");
  const exemptions = ["127.0.0.0/8", "::1", ...read("NO_PROXY").toLowerCase().split(",")];
  if (!proxy || host === "localhost" || exemptions.some((entry) => exempts(entry.trim(), host, port))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function exempts(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const range = parseRange(entry);
  if (range) return contains(range, host);
  const [, name = entry, only = port] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (!name || only !== port) return false;
  if (ipaddr.isValid(host)) return ipaddr.isValid(name) && String(ipaddr.parse(name)) === String(ipaddr.parse(host));
  return host === name || host.endsWith(`.${name.replace(/^\*?\./, "")}`);
}
