import { parseStack } from "../../components/spec/parse";
import { assertLines, linesOf } from "../support/problems";

describe("a private shoot behind the router", () => {
  const annotations = { "networking.gke.io/load-balancer-type": "Internal" };
  const sourceRanges = ["10.0.0.0/8"];
  const cases: [string, object, object, RegExp?][] = [
    [
      "refused with an internal load balancer",
      { annotations },
      {},
      /^shoots\.web\.endpoint\.annotations: .*does not limit/,
    ],
    [
      "refused with ClusterIP",
      { serviceType: "ClusterIP" },
      {},
      /^shoots\.web\.endpoint\.serviceType: .*does not limit/,
    ],
    ["taken with source ranges of its own", { annotations, sourceRanges }, { clientAddress: "preserved" }],
    ["taken if the router has source ranges", { annotations }, { sourceRanges }],
    ["taken if the router is internal", { serviceType: "ClusterIP" }, { annotations }],
  ];
  for (const [what, endpoint, router, expected] of cases) {
    it(`is ${what}`, () => {
      const seed = { router: { domain: "api.example.com", ...router } };
      const shoots = { web: { version: "1.34.3", endpoint: { shared: true, ...endpoint } } };
      assertLines(
        linesOf(() => parseStack({ seed, shoots }, "prod")),
        ...(expected ? [expected] : []),
      );
    });
  }
});
