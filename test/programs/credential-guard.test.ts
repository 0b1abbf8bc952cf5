import { describeCredentialGuard } from "../support/credential-guard";

describeCredentialGuard("1.34.3");
