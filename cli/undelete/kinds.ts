/** What some kinds need before they can be created again. */
import type { V1Job, V1Pod, V1Secret, V1Service } from "@kubernetes/client-node";
import { CREDENTIAL_LABEL } from "../../components/kubernetes/names";
import type { AnyObject } from "../../components/runtime/discovery";

const REMADE = "its controller makes it again";

/** Why an object is not brought back, if it is not. `selecting` names the Services that have a selector. */
export function reasonToLeave(object: AnyObject, selecting: ReadonlySet<string>): string | undefined {
  const { apiVersion, kind, metadata } = object;
  const controller = metadata.ownerReferences?.find((owner) => owner.controller)?.kind;
  if (metadata.deletionTimestamp) return "it was already being deleted";
  if (metadata.labels?.[CREDENTIAL_LABEL]) return "it belongs to a short-lived credential, which may have been revoked";
  switch (`${apiVersion.split("/").at(-2) ?? ""}/${kind}`) {
    case "/Pod":
      if (["Succeeded", "Failed"].includes((object as V1Pod).status?.phase ?? ""))
        return "it had finished, and would run again";
      return controller && REMADE;
    case "batch/Job": {
      const { conditions = [] } = (object as V1Job).status ?? {};
      const hasEnded = conditions.some(
        ({ type, status }) => /^(Complete|Failed|SuccessCriteriaMet|FailureTarget)$/.test(type) && status === "True",
      );
      return hasEnded ? "it had finished, and would run again" : undefined;
    }
    case "apps/ReplicaSet":
    case "apps/ControllerRevision":
    case "discovery.k8s.io/EndpointSlice":
      return controller && REMADE;
    case "/PersistentVolumeClaim":
      return controller === "Pod" ? "it is a pod's ephemeral volume, and a new pod gets a new one" : undefined;
    case "/Endpoints":
      return selecting.has(`${metadata.namespace}/${metadata.name}`) ? REMADE : undefined;
    case "/ConfigMap":
      return metadata.name === "kube-root-ca.crt" ? REMADE : undefined;
    case "coordination.k8s.io/Lease":
      return "its holder makes it again";
    case "/Secret":
      return (object as V1Secret).type === "kubernetes.io/service-account-token"
        ? "its token is for the old ServiceAccount; make a new one"
        : undefined;
    default:
      return undefined;
  }
}

export function without<T extends object>(record: T | undefined, ...keys: string[]): T | undefined {
  return record && (Object.fromEntries(Object.entries(record).filter(([key]) => !keys.includes(key))) as T);
}

/** A generated selector has the old Job's UID. */
export function freshJob(job: V1Job): V1Job {
  if (!job.spec || job.spec.manualSelector) return job;
  const unlabelled = <T extends { labels?: object }>(metadata?: T) =>
    metadata && {
      ...metadata,
      labels: without(metadata.labels, "controller-uid", "batch.kubernetes.io/controller-uid"),
    };
  const template = { ...job.spec.template, metadata: unlabelled(job.spec.template.metadata) };
  return { ...job, metadata: unlabelled(job.metadata), spec: { ...job.spec, selector: undefined, template } } as V1Job;
}

export function freshPod(pod: V1Pod): V1Pod {
  return { ...pod, spec: without(pod.spec, "nodeName", "ephemeralContainers") };
}

const nodePortsOf = ({ spec }: V1Service) => [
  spec?.healthCheckNodePort,
  ...(spec?.ports ?? []).map((port) => port.nodePort),
];

/** Keeps the addresses and node ports that no live Service has taken. */
export function freshService(service: V1Service, live: readonly V1Service[]): { body: V1Service; notes: string[] } {
  const addresses = new Set(live.flatMap(({ spec }) => spec?.clusterIPs ?? []).filter((address) => address !== "None"));
  const ports = new Set(live.flatMap(nodePortsOf));
  const notes: string[] = [];
  const ifFree = (port?: number) =>
    port && ports.has(port) ? void notes.push(`gets a new node port, as ${port} is taken`) : port;
  const spec = {
    ...service.spec,
    healthCheckNodePort: ifFree(service.spec?.healthCheckNodePort),
    ports: service.spec?.ports?.map((port) => ({ ...port, nodePort: ifFree(port.nodePort) })),
  };
  const taken = spec.clusterIPs?.find((address) => addresses.has(address));
  if (taken) notes.push(`gets a new cluster IP, as ${taken} is taken`);
  if (spec.type === "LoadBalancer") notes.push("gets a new load balancer, whose address may differ");
  return { body: { ...service, spec: taken ? without(spec, "clusterIP", "clusterIPs") : spec }, notes };
}
