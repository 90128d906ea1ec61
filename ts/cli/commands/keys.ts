import { addAuthority } from "./authority.js";
import { addInspect } from "./inspect.js";
import { addIssue } from "./issue.js";
import { addRevoke } from "./revoke.js";
import { addRotate } from "./rotate.js";

export const KEY_COMMANDS = [addAuthority, addIssue, addInspect, addRevoke, addRotate];
