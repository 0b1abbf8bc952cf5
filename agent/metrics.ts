import { createServer, type Server } from "node:http";
import { METRICS_PORT } from "./settings";

/** Serves `/readyz`, and on any other path times for Prometheus, which are given in milliseconds by name. */
export function serveMetrics(times: () => Readonly<Record<string, number>>, isReady = () => true): Server {
  return createServer(({ url }, response) => {
    const lines = Object.entries(times()).map(([name, time]) => `seedbed_${name}_timestamp_seconds ${time / 1000}\n`);
    response.writeHead(url === "/readyz" && !isReady() ? 503 : 200, { "content-type": "text/plain; version=0.0.4" });
    response.end(lines.join(""));
  }).listen(METRICS_PORT);
}
