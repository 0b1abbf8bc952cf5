/** Arguments that `buildStack` has validated with the rest of its config, so that no component parses them again. */
export class Validated<T> {
  constructor(readonly value: T) {}
}
