import { cloudRecordOf } from "../../components/guards/cloud";
import { nothingOn } from "../../components/guards/observe";
import { intentOf } from "../../components/records/intent";
import { annotationsOf } from "../../components/records/seed";
import { shootSchema } from "../../components/spec/shoot";

export const specOf = (config = {}) => shootSchema.parse({ version: "1.34.3", ...config });

/**
 * What the guards see of the shoot `web`, whose last run had the config `before` and finished. `recorded`, `observed`
 * and `record`, which is the seed's, say what differs from that. `recorded: null` makes it new to the state.
 */
export function factsOf(
  config = {},
  { before = {}, recorded = {}, observed = {}, record = {}, credentials = {} }: any = {},
): any {
  const [spec, last] = [specOf(config), specOf(before)];
  const intent = intentOf(last, "ns");
  const inState = { format: 3, intent, seed: "seed", keys: {}, data: { namespaceUID: "home" } };
  return {
    name: "web",
    spec,
    intent: intentOf(spec, "ns"),
    step: {},
    credentials,
    host: { identity: "seed" },
    recorded:
      recorded === null ? undefined : { ...inState, cloud: cloudRecordOf({ spec: last, credentials }), ...recorded },
    observed: {
      ...nothingOn("ns"),
      uid: "home",
      isFounded: true,
      record: { restores: {}, finished: intent, ...record },
      ...observed,
    },
  };
}

/** A seed that has lost the namespace. */
export const LOST = nothingOn("ns");

/** A shoot's Namespace with this record. */
export const namespaceWith = (record) => ({
  metadata: { uid: "home", annotations: annotationsOf({ format: 3, ...record }) },
});
