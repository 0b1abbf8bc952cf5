const VERSIONS = ["1.32.3", "1.33.4", "1.34.3", "1.35.4", "1.36.3", "1.37.2"];

/** Each version that the sandbox runs a shoot on, with the next. */
export const NEIGHBOURS = VERSIONS.slice(1).map((version, index) => [VERSIONS[index], version]);
