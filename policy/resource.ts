import { CHART_FOLDERS } from "../components/kubernetes/charts";
import { isChartObject, isDeferred, operationOf } from "../components/kubernetes/effects";

/** Stands for a piece of text that a preview does not know yet. */
export const UNKNOWN = "<unknown>";

/** What a rule validates: one Pulumi resource, before it is created or changed. */
export interface Resource {
  /** Its kind and its Pulumi name, such as `Service web/kube-apiserver`. Waivers name it so. */
  readonly id: string;
  /** A Kubernetes kind, `HelmChart`, `Operation`, or the last part of any other Pulumi type. */
  readonly kind: string;
  /** Undefined for what is no Kubernetes object. */
  readonly cluster: "seed" | "shoot" | undefined;
  /** A patch holds only the fields that it changes. */
  readonly partial: boolean;
  readonly protect: boolean;
  readonly inputs: object;
  readonly isOfChart?: boolean;
}

export interface Registration {
  readonly type: string;
  readonly name: string;
  /** The name of its provider's resource, such as `seed/seed` or `web/shoot`. */
  readonly provider: string | undefined;
  readonly protect: boolean;
  readonly inputs: object;
  readonly ignoreChanges?: readonly string[];
}

export function resourceOf({ type, name, provider, protect, inputs, ignoreChanges }: Registration): Resource {
  if (operationOf({ type, name })) {
    // One that has nothing to do keeps the words of its last time.
    const { input } = ignoreChanges?.includes("input") ? { input: {} } : (inputs as { input: object });
    return { id: `Operation ${name}`, kind: "Operation", cluster: undefined, partial: false, protect, inputs: input };
  }
  if (isDeferred({ type, name }) || isChartObject({ type, name }, [CHART_FOLDERS.own])) {
    const { input } = inputs as { input: { kind: string } };
    return {
      id: `${input.kind} ${name}`,
      kind: input.kind,
      cluster: "shoot",
      partial: false,
      protect,
      inputs: input,
      isOfChart: !isDeferred({ type, name }),
    };
  }
  const token = type.split(":").at(-1) ?? type;
  const kind = type.startsWith("kubernetes:helm.sh/") ? "HelmChart" : token.replace(/Patch$/, "");
  // An object that goes through a provider of the user's own is held to the stricter rules.
  const cluster = provider?.endsWith("/shoot") ? "shoot" : "seed";
  return {
    id: `${kind} ${name}`,
    kind,
    cluster: type.startsWith("kubernetes:") ? cluster : undefined,
    partial: token.endsWith("Patch"),
    protect,
    inputs,
  };
}

/** The resource's inputs, if it is a Kubernetes object of one of these kinds. */
export function objectOf<Shape>(resource: Resource, ...kinds: string[]): Shape | undefined {
  return resource.cluster && kinds.includes(resource.kind) ? (resource.inputs as Shape) : undefined;
}

/** The inputs of a `HelmChart`. */
export interface ChartInputs {
  readonly name?: string;
  readonly namespace?: string;
  readonly chart?: string;
  readonly version?: string;
  readonly values?: unknown;
  readonly repositoryOpts?: { readonly repo?: string };
}

export type Fields = Readonly<Record<string, unknown>>;

/** Every map, with its dotted path, in settings from which Helm or an operator makes objects that policies never see. */
export function* blueprintOf(resource: Resource): Generator<[string, Fields]> {
  yield* mapsIn("values", objectOf<ChartInputs>(resource, "HelmChart")?.values);
  yield* mapsIn("spec", objectOf<{ spec?: unknown }>(resource, "EnvoyProxy")?.spec);
}

function* mapsIn(path: string, value: unknown): Generator<[string, Fields]> {
  if (typeof value !== "object" || value === null) return;
  yield [path, value as Fields];
  for (const [key, inner] of Object.entries(value)) yield* mapsIn(`${path}.${key}`, inner);
}
