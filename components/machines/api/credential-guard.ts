import * as k8s from "@pulumi/kubernetes";
import type { Cloud } from "../../clouds";
import { CREDENTIAL_GUARD, OWNER_GROUP } from "../../kubernetes/names";
import type { Component } from "../../runtime/component";
import { ADMISSION, requestsFor } from "../admission";
import { MACHINE_GROUP } from "../names";
import { safeMachine } from "./safe-machines";

const DEFINITIONS = "apiextensions.k8s.io";
const AGGREGATION = "apiregistration.k8s.io";
/** machine-controller takes over the machines of the second group when it starts. */
const MACHINE_GROUPS = [MACHINE_GROUP, "machine.k8s.io"];

const IS_OWNER = `'${OWNER_GROUP}' in request.userInfo.groups`;
const WAY_OUT = "This keeps the cloud's credential on the seed: see cloud.guardCredential in Seedbed's docs/clouds.md";

/** A machine from before the policy can still be scaled down and deleted. */
const UNCHANGED =
  "oldObject != null && (request.resource.resource in ['machinedeployments', 'machinesets'] ? " +
  "object.spec.template == oldObject.spec.template : object.spec == oldObject.spec)";

/** A default or a conversion would change a machine as it is read, after it has been validated. */
const PLAIN_DEFINITION =
  "object.spec.conversion.strategy == 'None' && " +
  "object.spec.versions.all(version, version.schema.openAPIV3Schema.all(key, key in ['type', 'x-kubernetes-preserve-unknown-fields']))";

function checksOf(cloud: Cloud) {
  const fields = Object.entries(cloud.loginFields).map(
    ([path, test]) => `, ${path} ${test === "name" ? "a plain name" : test}`,
  );
  return [
    {
      group: MACHINE_GROUP,
      resources: ["*"],
      expression: `${safeMachine(cloud)} || ${UNCHANGED}`,
      message: `a machine must have cloudProvider ${cloud.machineProvider}${fields.join("")}`,
    },
    {
      group: DEFINITIONS,
      resources: ["customresourcedefinitions"],
      expression: `!(object.spec.group in ${JSON.stringify(MACHINE_GROUPS)}) || ${IS_OWNER} && ${PLAIN_DEFINITION}`,
      message: "only the stack defines the kinds of machines",
    },
    {
      // Another server could hand out machines that were never validated, or hide this policy from the API server.
      group: AGGREGATION,
      resources: ["apiservices"],
      expression: `!has(object.spec.service) || !(object.spec.group in ${JSON.stringify([...MACHINE_GROUPS, ADMISSION, DEFINITIONS, AGGREGATION])})`,
      message: "this API group cannot be handed to another server",
    },
    {
      // A URL is dialled from the seed, and its redirects are followed, so any could lead to machine-controller's webhook.
      group: ADMISSION,
      resources: ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
      expression: `${IS_OWNER} || !has(object.webhooks) || object.webhooks.all(webhook, !has(webhook.clientConfig.url))`,
      message: "only the stack may register a webhook by URL; name a Service instead",
    },
  ];
}

/**
 * machine-controller and its webhook log in wherever a machine tells them to. This policy validates what a machine says, not who wrote
 * it: an administrator can act as any controller, and change another's request. The API server's authorization file protects it.
 */
export function addCredentialGuard(scope: Component, cloud: Cloud): void {
  const { ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding } = k8s.admissionregistration.v1;
  const checks = checksOf(cloud);
  const metadata = { name: CREDENTIAL_GUARD };
  const policy = scope.add(ValidatingAdmissionPolicy, {
    metadata,
    spec: {
      failurePolicy: "Fail",
      matchConstraints: { resourceRules: checks.map(({ group, resources }) => requestsFor(group, "*", resources)) },
      validations: checks.map(({ group, expression, message }) => ({
        expression: `request.resource.group != '${group}' || ${expression}`,
        message: `${message}. ${WAY_OUT}`,
        reason: "Forbidden",
      })),
    },
  });
  const spec = { policyName: CREDENTIAL_GUARD, validationActions: ["Deny"] };
  scope.add(ValidatingAdmissionPolicyBinding, { metadata, spec }, { dependsOn: [policy] });
}
