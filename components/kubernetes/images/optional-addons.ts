import type { ImageTable } from "./table";

export const OPTIONAL_ADDON_IMAGES = {} satisfies ImageTable;
