/** What `seedbed reconcile` and the program that it runs tell each other. */

export interface Pass {
  /** The moment that schedules and renewals go by, so that an update does what its preview showed. */
  readonly at: string;
  /** The shoots whose changes the run leaves out. */
  readonly held: readonly string[];
  /** The run is only to renew this shoot's certificates. It goes by the settings that the state records, not by the config. */
  readonly renews?: string;
  /** The stack's name as the backend takes it. */
  readonly stack?: string;
}

export const PASS_VARIABLE = "SEEDBED_PASS";

/** Tells a pass in a Reconciler how many seconds one of its pods can run at most. */
export const LIFETIME_VARIABLE = "SEEDBED_RECONCILER_LIFETIME";

/** What a run says when a second one has more to do. */
export const ONCE_MORE = "run `pulumi up` once more";

const STARTED = new Date().toISOString();

/** A run that a person starts goes by the time at which it began. */
export function currentPass(): Pass {
  return { at: STARTED, held: [], ...(JSON.parse(process.env[PASS_VARIABLE] || "{}") as Partial<Pass>) };
}

export const timeOfRun = (): Date => new Date(currentPass().at);
