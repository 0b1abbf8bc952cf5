import { z } from "zod";
import { splitRegistry } from "../../components/kubernetes/images";
import { imagesOf } from "../pods";
import { type ChartInputs, objectOf } from "../resource";
import { defineRule } from "../rule";

export const imagesPinned = defineRule({
  name: "images-pinned",
  description: "Images and charts name one version.",
  settings: { requireDigest: z.boolean().default(false) },
  *check(resource, { requireDigest }) {
    for (const [place, image] of imagesOf(resource)) {
      if (/@sha(256|512):[0-9a-f]{64,}$/.test(image)) continue;
      // A tag with no digit in it, such as latest or stable, moves.
      const tag = /:([^:/]+)$/.exec(image)?.[1] ?? "";
      if (requireDigest)
        yield `${place} runs ${image}, which has no digest; add @sha256:… to it under the shoot's images`;
      else if (!/\d/.test(tag) || tag.includes("latest"))
        yield `${place} runs ${image}, which can change under you; give it a version's tag or a digest`;
    }
    const chart = objectOf<ChartInputs>(resource, "HelmChart");
    const isRemote = chart && (chart.repositoryOpts?.repo || chart.chart?.startsWith("oci://"));
    if (isRemote && !/^v?\d+\.\d+\.\d+([-+]\S+)?$/.test(chart.version ?? ""))
      yield "the chart's version is missing or a range; give one exact version";
  },
});

export const imagesFromAllowedRegistries = defineRule({
  name: "images-from-allowed-registries",
  description: "Images come from the registries that you list.",
  settings: { registries: z.array(z.string().min(1)).default([]) },
  *check(resource, { registries }) {
    if (registries.length === 0) return;
    for (const [place, image] of imagesOf(resource)) {
      const { host, path } = splitRegistry(image);
      if (registries.some((registry) => `${host}/${path}`.startsWith(registry.replace(/\/*$/, "/")))) continue;
      yield `${place} runs ${image}, which is not from ${registries.join(" or ")}; mirror it there and set seed.imageRegistry`;
    }
  },
});
