import { KubeApi } from "../../components/runtime/api";

/** The real client over made-up answers. `get`, `list`, `send` and `text` are asked by path, as those of `Rest` are. */
export function fakeApi({ server = undefined, context = undefined, ...answers }: any): any {
  return new KubeApi({ login: { server, context }, ...answers });
}
