export const CLOUD_IMAGE_NAMES = ["cloudControllerManager"];
export const CONTAINER_NAMES = ["etcd", "kube-apiserver", "konnectivity-server", "kube-controller-manager", "kube-scheduler"];
