import { addConnect } from "./connect.js";
import { addEnrol } from "./enrol.js";
import { addRenew } from "./renew.js";
import { addServe } from "./serve.js";
import { addService } from "./service.js";
import { addToken } from "./token.js";

export const NETWORK_COMMANDS = [addToken, addService, addEnrol, addRenew, addServe, addConnect];
