import {
  makeInformer,
  type KubeConfig,
  type KubernetesListObject,
  type KubernetesObject,
} from "@kubernetes/client-node";

const RETRY_MS = 1000;

/**
 * Calls `reconcile` with all objects of a kind whenever one changes, never twice at once, and again after a failure.
 * The sandbox is small enough for whole passes, and they need no bookkeeping.
 */
export function reconcileAll<T extends KubernetesObject>(
  config: KubeConfig,
  path: string,
  list: () => Promise<KubernetesListObject<T>>,
  reconcile: (objects: readonly T[]) => Promise<unknown>[],
): void {
  const informer = makeInformer(config, path, list);
  let queue = Promise.resolve();
  let queued = false;
  const pass = async (): Promise<void> => {
    queued = false;
    const failures = (await Promise.allSettled(reconcile(informer.list()))).filter(
      (result) => result.status === "rejected",
    );
    for (const { reason } of failures) console.error(path, String(reason));
    if (failures.length > 0) setTimeout(schedule, RETRY_MS);
  };
  const schedule = (): void => {
    if (!queued) queue = queue.then(pass);
    queued = true;
  };
  informer.on("change", schedule);
  informer.on("error", (error) => {
    console.error(path, String(error));
    setTimeout(() => void informer.start(), RETRY_MS);
  });
  void informer.start();
}
