import assert from "node:assert/strict";
import { closedServers } from "../../components/control-plane/closed-servers";
import { networkPolicies } from "../../components/control-plane/network-policies";
import { blocks } from "../../components/control-plane/network-policies-ranges";
import { seedNetworkOf } from "../../components/control-plane/seed-network";
import { networkLabels, SELECTORS } from "../../components/kubernetes/names";
import { formatProblem } from "../../components/spec/problems";
import { type End, reaches } from "../support/network";
import { named, podOf, renderShoot } from "../support/render";

const NAMESPACE = "shoot--prod--web";
const METADATA = [
  "169.254.169.254",
  "169.254.170.23",
  "fd00:ec2::254",
  "fd20:ce::254",
  "fe80::a9fe:a9fe",
  "100.100.100.200",
  "168.63.129.16",
];

describe("a shoot's network policies", () => {
  const seedPod = (namespace, labels = {}): End => ({ ip: "10.20.0.9", namespace, labels });
  const ends: Record<string, End> = {
    unlabelled: seedPod(NAMESPACE),
    prometheus: seedPod("monitoring", { "app.kubernetes.io/name": "prometheus" }),
    dns: seedPod("kube-system", { "k8s-app": "kube-dns" }),
    internet: { ip: "203.0.113.7" },
    internetV6: { ip: "2001:db8:1::7" },
    intranet: { ip: "192.168.5.5" },
    seedNode: { ip: "10.10.0.4" },
    seedNodeV6: { ip: "2001:db8:2::4" },
    seedAPI: { ip: "10.30.0.1" },
    nodeCache: { ip: "169.254.20.10" },
    ...Object.fromEntries(METADATA.map((ip) => [ip, { ip }])),
  };
  const WORKLOADS = [
    "etcd",
    "etcd-backup",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "machine-controller",
    "machine-controller-webhook",
  ];
  let seed, policies;

  before(async () => {
    ({ seed } = await renderShoot(
      {
        cloud: { provider: "hetzner", network: "web" },
        workers: { default: { minimum: 1, machine: { serverType: "cx33" } } },
        etcd: { backup: { recipients: [], s3: { endpoint: "https://s3.example.com", bucket: "etcd" } } },
        addons: { networkPlugin: "none" },
      },
      {
        monitoring: true,
        networks: { nodes: ["10.10.0.0/16", "2001:db8:2::/64"], pods: "10.20.0.0/16", services: "10.30.0.0/16" },
      },
      { token: "t".repeat(64), s3AccessKeyID: "id", s3SecretAccessKey: "key" },
    ));
    policies = named(seed, "NetworkPolicy");
    for (const name of WORKLOADS) {
      const { metadata, spec } = podOf(seed, name);
      const ports = spec.containers
        .flatMap((container) => container.ports ?? [])
        .map((port) => [port.name, port.containerPort]);
      ends[name] = { ...seedPod(NAMESPACE, metadata.labels), ports: Object.fromEntries(ports) };
    }
    ends.neighbour = seedPod("shoot--prod--other", ends["kube-apiserver"].labels);
  });

  const API = ["kube-apiserver:https", "kube-apiserver:tunnel"];
  const OUTSIDE = [
    "prometheus",
    "dns",
    "neighbour",
    "internet",
    "internetV6",
    "intranet",
    "seedNode",
    "seedNodeV6",
    "seedAPI",
    "nodeCache",
  ];
  const DNS = [...OUTSIDE, ...METADATA].map((name) => `${name}:53`);
  const PUBLIC = ["internet:*", "internetV6:*"];
  const PRIVATE = ["intranet:*"];
  /** Everything that each can reach. Whatever is not listed must be closed. */
  const TABLE = {
    unlabelled: [],
    etcd: [...DNS, ...PUBLIC, ...PRIVATE, "etcd:peer"],
    "etcd-backup": [...DNS, ...PUBLIC, ...PRIVATE, "etcd:client"],
    "kube-apiserver": [...DNS, ...PUBLIC, ...API, "etcd:client", "machine-controller-webhook:*"],
    "kube-controller-manager": [...DNS, ...API],
    "kube-scheduler": [...DNS, ...API],
    "machine-controller": [...DNS, ...PUBLIC, ...API],
    internet: API,
    neighbour: API,
    prometheus: [
      ...API,
      "etcd:health",
      "etcd:metrics",
      "kube-controller-manager:metrics",
      "kube-scheduler:metrics",
      "machine-controller:metrics",
    ],
  };

  for (const [source, expected] of Object.entries(TABLE)) {
    it(`lets ${source} reach ${[...new Set(expected.map((path) => (DNS.includes(path) ? "port 53" : path)))].join(", ") || "nothing"}, and no more`, () => {
      const from = ends[source];
      const governed = Object.entries(ends).filter(
        ([, to]) => from.namespace === NAMESPACE || to.namespace === NAMESPACE,
      );
      const open = governed.flatMap(([name, to]) => {
        if (reaches(policies, from, to, 12345)) return [`${name}:*`];
        return Object.entries(to.ports ?? { 53: 53, 443: 443 })
          .filter(([, port]) => reaches(policies, from, to, port))
          .map(([port]) => `${name}:${port}`);
      });
      const isImplied = (path) => !path.endsWith(":*") && expected.includes(path.replace(/:\w+$/, ":*"));
      assert.deepEqual(open.sort(), expected.filter((path) => !isImplied(path)).sort());
    });
  }

  it("keeps IPv6 blocks in policies that hold nothing else", () => {
    const kinds = ({ spec }) =>
      new Set(
        (spec.egress ?? []).flatMap(({ to = [{}] }) =>
          to.map(({ ipBlock }: any) => Boolean(ipBlock?.cidr.includes(":"))),
        ),
      );
    assert.deepEqual(
      policies
        .filter((policy) => kinds(policy).has(true))
        .map((policy) => [policy.metadata.name, kinds(policy).size])
        .sort(),
      [
        ["to-private-networks-ipv6", 1],
        ["to-public-networks-ipv6", 1],
      ],
    );
  });

  it("are left out with seed.networkPolicies: false", async () => {
    assert.deepEqual(
      named((await renderShoot({ workerless: true }, { networkPolicies: false })).seed, "NetworkPolicy"),
      [],
    );
  });

  it("has a policy for every path that a pod asks for", () => {
    const asked = seed.flatMap(({ spec }) =>
      Object.keys((spec?.jobTemplate?.spec ?? spec)?.template?.metadata.labels ?? {}),
    );
    const served = policies.flatMap(({ spec }) => Object.keys(spec.podSelector.matchLabels ?? {}));
    assert.deepEqual(
      asked.filter((label) => label.startsWith("networking.") && !served.includes(label)),
      [],
    );
  });

  describe("for servers that the config names", () => {
    const backup = seedPod(NAMESPACE, networkLabels("to-dns", "to-public-networks", "to-private-networks"));
    const apiServer = seedPod(NAMESPACE, { ...SELECTORS.apiServer, ...networkLabels("to-public-networks") });
    const cases: [string, object, End, End, number, boolean][] = [
      [
        "a store by address in the seed's own range",
        { store: "http://10.10.0.4:9000" },
        backup,
        ends.seedNode,
        9000,
        true,
      ],
      ["another port of that store", { store: "http://10.10.0.4:9000" }, backup, ends.seedNode, 10250, false],
      [
        "a store by IPv6 address",
        { store: "https://[fd11::4]", seedNetworks: { nodes: "fd11::/64" } },
        backup,
        { ip: "fd11::4" },
        443,
        true,
      ],
      [
        "a store that is a Service on the seed",
        { store: "http://s3.storage.svc" },
        backup,
        seedPod("storage"),
        9000,
        true,
      ],
      ["the seed's nodes, for a store by name", { store: "https://s3.example.com" }, backup, ends.seedNode, 443, false],
      ["a store at a metadata address", { store: "http://169.254.169.254" }, backup, { ip: METADATA[0] }, 80, false],
      ["a proxy by name", { proxy: "http://proxy.example.com:3128" }, backup, ends.seedNode, 3128, true],
      [
        "a metadata address on the proxy's port",
        { proxy: "http://proxy.example.com" },
        backup,
        { ip: "100.100.100.200" },
        80,
        false,
      ],
      [
        "the proxy from an API server that does not use it",
        { proxy: "http://192.168.5.5:3128" },
        apiServer,
        ends.intranet,
        3128,
        false,
      ],
      [
        "the proxy from an API server that does",
        { proxy: "http://192.168.5.5:3128", called: { urls: ["https://login.example.com"] } },
        apiServer,
        ends.intranet,
        3128,
        true,
      ],
      [
        "a metadata address when the seed's ranges are not given",
        { seedNetworks: {} },
        backup,
        { ip: "100.100.100.200" },
        80,
        false,
      ],
      ...(
        [
          ["a store behind the seed's ingress-nginx", "https://s3.example.com", "ingress-nginx", 443, true],
          ["the admission webhook of that ingress-nginx", "https://s3.example.com", "ingress-nginx", 8443, false],
          ["an issuer behind the seed's Traefik", "https://login.example.com", "traefik", 8443, true],
          ["any other pod of the seed on that port", "https://login.example.com", "vault", 8443, false],
          ["the ingress, for a store that is a Service", "https://s3.storage.svc", "ingress-nginx", 443, false],
        ] as const
      ).map(([title, url, name, port, expected]): any => [
        title,
        { store: url },
        backup,
        seedPod("edge", { "app.kubernetes.io/name": name }),
        port,
        expected,
      ]),
    ];
    for (const [title, args, from, to, port, expected] of cases) {
      it(`${expected ? "opens" : "keeps closed"} ${title}`, () => {
        const specs = networkPolicies({
          seedNetworks: { nodes: "10.10.0.0/16", pods: "10.20.0.0/16" },
          ...args,
        } as any);
        const objects = Object.values(specs).map((spec) => ({
          metadata: { namespace: NAMESPACE },
          spec: { ...spec, policyTypes: ["Ingress", "Egress"] },
        }));
        assert.equal(reaches(objects, from, to, port), expected);
      });
    }
  });

  describe("on a seed whose ranges the config does not give", () => {
    const service = (namespace, name, spec, status = {}) => ({ metadata: { namespace, name }, spec, status });
    const node = (address, ...podCIDRs) => ({ spec: { podCIDRs }, status: { addresses: [{ address }] } });
    const objects: any = {
      nodes: [node("10.10.0.4", "10.20.0.0/24"), node("203.0.113.9", "240.1.0.0/24"), node("node-3")],
      resolvers: [],
      serviceCIDRs: [],
      services: [
        service("default", "kubernetes", { clusterIPs: ["10.30.0.1"] }),
        service(
          "tools",
          "dex",
          {
            selector: { app: "dex" },
            clusterIPs: ["10.30.0.7"],
            ports: [{ port: 443, targetPort: 5556, nodePort: 30556 }],
          },
          { loadBalancer: { ingress: [{ ip: "198.51.100.7" }] } },
        ),
      ],
    };
    const found = seedNetworkOf(objects);
    const backup = seedPod(NAMESPACE, networkLabels("to-public-networks", "to-private-networks"));
    const places: Record<string, [End, number]> = {
      internet: [ends.internet, 443],
      intranet: [ends.intranet, 443],
      "intranet's SSH": [ends.intranet, 22],
      "intranet's other host": [{ ip: "192.168.9.9" }, 443],
      node: [ends.seedNode, 443],
      kubelet: [ends.seedNode, 10250],
      "pod outside the private ranges": [{ ip: "240.1.7.7" }, 443],
      dex: [seedPod("tools", { app: "dex" }), 5556],
      "dex's other port": [seedPod("tools", { app: "dex" }), 5558],
      "dex's neighbour": [seedPod("tools", { app: "vault" }), 5556],
      ingress: [seedPod("edge", { "app.kubernetes.io/name": "traefik" }), 8443],
      metadata: [{ ip: "100.100.100.200" }, 443],
    };
    const reached = (policies, from) =>
      Object.keys(places).filter((name) => reaches(policies, from, ...places[name]) && name !== "internet");
    const policiesFor = (args) =>
      Object.values(networkPolicies({ seedNetworks: {}, ...args }, found)).map((spec) => ({
        metadata: { namespace: NAMESPACE },
        spec: { ...spec, policyTypes: ["Ingress", "Egress"] },
      }));

    it("opens no private address to an API server with a public issuer", async () => {
      const oidc = { issuerURL: "https://login.example.com", clientID: "web" };
      const { seed } = await renderShoot({ workerless: true, kubeAPIServer: { oidc } });
      const from = seedPod(NAMESPACE, podOf(seed, "kube-apiserver").metadata.labels);
      assert.deepEqual(reached(named(seed, "NetworkPolicy"), from), ["pod outside the private ranges"]);
      assert.ok(reaches(named(seed, "NetworkPolicy"), from, ends.internet, 443));
    });

    for (const [url, networks, expected] of [
      ["https://login.example.com", undefined, []],
      ["https://login.example.com", ["192.168.5.0/24"], ["intranet"]],
      ["https://login.example.com", ["ingress"], ["ingress"]],
      ["https://login.example.com", ["100.64.0.0/10"], []],
      ["https://192.168.5.5", undefined, ["intranet"]],
      ["https://dex.tools.svc", undefined, ["dex"]],
      ["https://dex.tools", undefined, ["dex"]],
      ["https://10.30.0.7", undefined, ["dex"]],
      ["https://198.51.100.7", undefined, ["dex"]],
      ["https://10.10.0.4:30556", undefined, ["dex"]],
      ["https://later.tools.svc", undefined, ["dex", "dex's other port", "dex's neighbour"]],
    ] as const) {
      it(`opens ${expected.join(", ") || "nothing"} to an API server that calls ${url} in ${networks ?? "no network"}`, () =>
        assert.deepEqual(
          reached(policiesFor({ called: { urls: [url], networks } }), ends["kube-apiserver"]),
          expected,
        ));
    }

    it("opens a proxy's port to the API server only where the config says that the proxy is", () => {
      const through = (networks) => {
        const called = { urls: ["https://login.example.com:8443"], networks };
        return reached(policiesFor({ proxy: "https://proxy.example.com", called }), ends["kube-apiserver"]);
      };
      assert.deepEqual([through(undefined), through(["192.168.5.5/32"])], [[], ["intranet"]]);
    });

    const INTRANET = ["intranet", "intranet's SSH", "intranet's other host"];
    for (const [title, args, expected] of [
      ["none of the seed", {}, []],
      ["a store's port beside the nodes", { store: "https://s3.example.com" }, ["node", "ingress"]],
      ["the pods behind a store's cluster IP", { store: "https://10.30.0.7" }, ["dex", "ingress"]],
      ["the nodes' block, for a private cloud's API", { onPremises: true }, ["node", "kubelet"]],
      ["what lies outside a given range", { seedNetworks: { nodes: "10.10.5.0/24" } }, ["node", "kubelet"]],
    ] as const) {
      it(`lets the private path reach ${title}`, () =>
        assert.deepEqual(reached(policiesFor(args), backup), [...INTRANET, ...expected]));
    }

    it("finds the same ranges as nodes come and go", () => {
      const others = [node("203.0.113.77", "240.1.9.0/24"), node("10.10.7.1", "10.20.9.0/24"), node("10.10.9.2")];
      assert.deepEqual(found.ranges, {
        nodes: ["10.10.0.0/16"],
        pods: ["10.20.0.0/16", "240.1.0.0/16"],
        services: ["10.30.0.0/16"],
      });
      assert.deepEqual(seedNetworkOf({ ...objects, nodes: others }).ranges, found.ranges);
    });

    it("takes pods' ranges from the resolvers too, and the Services' from their own API", () => {
      const resolver = (ip, hostNetwork) => ({ spec: { hostNetwork }, status: { podIPs: [{ ip }] } });
      const { ranges } = seedNetworkOf({
        ...objects,
        nodes: [node("fd00:1:2:3::4")],
        resolvers: [resolver("192.168.3.4", false), resolver("10.10.0.4", true)],
        serviceCIDRs: [{ spec: { cidrs: ["34.118.224.0/20"] } }],
      });
      assert.deepEqual(ranges, { nodes: ["fd00:1:2::/48"], pods: ["192.168.0.0/16"], services: ["34.118.224.0/20"] });
    });

    for (const [addresses, expected] of [
      [["203.0.113.7"], undefined],
      [["192.168.5.5"], /^path: .* at a private address; list 192\.168\.5\.5\/32 here/],
      [["198.51.100.7"], /^path: .* at a load balancer of the seed; list `ingress` here/],
      [[], /^warning: .* does not resolve here/],
    ] as const) {
      it(`checks an issuer whose name resolves to ${addresses[0] ?? "nothing"}`, async () => {
        const urls = ["https://login.example.com", "https://dex.tools.svc", "https://192.168.5.5"];
        const texts = (await closedServers("path", urls, found, async () => [...addresses])).map(formatProblem);
        assert.equal(texts.length, expected ? 1 : 0);
        if (expected) assert.match(texts[0], expected);
      });
    }
  });

  it("leaves out a block that is closed as a whole, and exceptions outside their block", () => {
    assert.deepEqual(
      blocks(["10.0.0.0/8", "192.168.0.0/16"], ["192.168.0.0/16", "10.1.0.0/16", "10.1.2.0/24", "fd00::/8"]),
      [{ ipBlock: { cidr: "10.0.0.0/8", except: ["10.1.0.0/16"] } }],
    );
  });
});
