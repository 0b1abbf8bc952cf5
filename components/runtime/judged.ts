/** Arguments that `buildStack` has judged with the rest of its config, so that no component parses them again. */
export class Judged<T> {
  constructor(readonly value: T) {}
}
