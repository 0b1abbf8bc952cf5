/** CI gives each feature one short test. `npm run test:stories` runs the same files again with the long ones. */
export const IS_LONG = Boolean(process.env.SEEDBED_TEST_LONG);

/** In place of `it` and `describe`. The tests after one must pass with and without it. */
export const long = {
  it: (title, test) => IS_LONG && it(title, test),
  describe: (title, tests) => IS_LONG && describe(title, tests),
};
