import pLimit, { type LimitFunction } from "p-limit";
import { KubeApi } from "../../components/runtime/api";
import type { DeployedShoot } from "../state";
import { type Connect, shootHealth, type ShootHealth } from "./shoot";

/** Each asks the seed a dozen things at once. */
export const SHOOTS_AT_ONCE = 8;
/** Each derives a key from its passphrase, which keeps a core busy. */
const STATES_AT_ONCE = 4;

export interface StackHealth {
  readonly shoots: Readonly<Record<string, ShootHealth>>;
  /** Why its state cannot be read. */
  readonly error?: string;
}

/** Each seed has a queue of its own and is tried once, so one that is down costs one timeout and delays no other. */
export async function fleetHealth(
  stacks: readonly string[],
  read: (stack: string) => Promise<DeployedShoot[]>,
  now = new Date(),
  connect: Connect = KubeApi.connect,
): Promise<Record<string, StackHealth>> {
  const seeds = new Map<string, { readonly answers: Promise<unknown>; readonly inTurn: LimitFunction }>();
  const healthOf = async (shoot: DeployedShoot): Promise<ShootHealth> => {
    if (!shoot.seed) return shootHealth(shoot, now, connect);
    try {
      const api = await connect(shoot.seed);
      const key = `${api.server} ${api.context}`;
      const seed = seeds.get(key) ?? { answers: api.version(), inTurn: pLimit(SHOOTS_AT_ONCE) };
      seeds.set(key, seed);
      await seed.answers;
      return await seed.inTurn(() => shootHealth(shoot, now, connect));
    } catch (error) {
      return shootHealth({ ...shoot, kubeconfig: undefined }, now, () => Promise.reject(error as Error));
    }
  };
  const inTurn = pLimit(STATES_AT_ONCE);
  const entries = stacks.map(async (stack): Promise<[string, StackHealth]> => {
    try {
      const shoots = await Promise.all((await inTurn(() => read(stack))).map(healthOf));
      return [stack, { shoots: Object.fromEntries(shoots.map((shoot) => [shoot.name, shoot])) }];
    } catch (error) {
      return [stack, { shoots: {}, error: (error as Error).message }];
    }
  });
  return Object.fromEntries(await Promise.all(entries));
}
