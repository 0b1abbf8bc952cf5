import { ADDONS } from "../addons/catalog";
import { CLOUD_IMAGE_NAMES } from "../clouds/images";
import { IMAGE_NAMES } from "../kubernetes/images";
import containerNames from "./container-names.json";

/** The keys of a shoot's `images`. */
export const ALL_IMAGE_NAMES: readonly string[] = [
  ...IMAGE_NAMES,
  ...CLOUD_IMAGE_NAMES,
  ...ADDONS.flatMap(({ images }) => Object.keys(images)),
];

/** The keys of a shoot's `resources`. `npm run generate` collects them from the pods, which this layer cannot load. */
export const CONTAINER_NAMES: readonly string[] = containerNames;
