/** A pinned reference, or one that follows the shoot's Kubernetes version (`1.34.3`). */
export type PinnedImage = string | ((version: string) => string);

export type ImageTable = Readonly<Record<string, PinnedImage>>;
