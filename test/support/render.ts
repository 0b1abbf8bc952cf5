import assert from "node:assert/strict";
import { capture } from "../../cli/capture";
import { buildStack } from "../../components";

/** What a program creates under mocks. Secrets hold placeholders that name the key they stand for. */
export async function renderProgram(program, stack = "prod") {
  const resources = await capture(stack, program);
  const objects = (wanted) =>
    resources
      .filter(({ type, provider }) => type.startsWith("kubernetes:") && wanted(provider))
      .map(({ inputs }) => inputs as any);
  return {
    resources,
    all: objects(() => true),
    seed: objects((name) => name === "seed/seed"),
    inside: objects((name) => name === "web/shoot"),
  };
}

/** A stack named `prod` with one shoot, `web`. */
export function renderShoot(shoot = {}, seed = {}, credentials = undefined) {
  return renderProgram(() =>
    buildStack({
      seed,
      shoots: { web: { version: "1.34.3", ...shoot } },
      credentials: credentials && { web: credentials },
    }),
  );
}

export function named(objects, kind, name = undefined) {
  return objects.filter((object) => object.kind === kind && (name === undefined || object.metadata.name === name));
}

export function one(objects, kind, name) {
  const found = named(objects, kind, name);
  assert.equal(found.length, 1, `${found.length} objects are ${kind} ${name}`);
  return found[0];
}

/** The pod template of the workload with this name. */
export function podOf(objects, name) {
  const found = objects.filter(
    (object) => object.metadata?.name === name && (object.spec?.template ?? object.spec?.jobTemplate),
  );
  assert.equal(found.length, 1, `${found.length} workloads are named ${name}`);
  return (found[0].spec.jobTemplate?.spec ?? found[0].spec).template;
}

export function containerOf(objects, workload, name = workload) {
  const { spec } = podOf(objects, workload);
  const container = [...spec.containers, ...(spec.initContainers ?? [])].find((candidate) => candidate.name === name);
  assert.ok(container, `${workload} has no container ${name}`);
  return container;
}

/** A container's `--name=value` flags. */
export function flagsOf(objects, workload, name = workload) {
  const { command = [], args = [] } = containerOf(objects, workload, name);
  return Object.fromEntries(
    [...command, ...args]
      .filter((word) => word.startsWith("--"))
      .map((word) => /^--([^=]+)=?(.*)$/s.exec(word).slice(1)),
  );
}

export function secretData(objects, name) {
  return Object.fromEntries(
    Object.entries(one(objects, "Secret", name).data).map(([key, value]) => [
      key,
      Buffer.from(value as string, "base64").toString(),
    ]),
  );
}
