/**
 * Finds the person's logins. A closed home hides most of them anyway. This list is for those that lie elsewhere, and for a
 * home that is open because it is the workspace, or was granted.
 */
import { join } from 'node:path';
import { lstatOrNothing } from '../os/files.js';
import { isWithin, realOrFuture } from '../os/paths.js';
import type { Env } from './paths.js';
import { looksSecret } from './secrets.js';
import { pathsIn, placesOf } from './tool-homes.js';

/** Shells' start-up files are among these, because people export their keys there. */
const IN_HOME =
  `.ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .git-credential-cache .npmrc .pypirc .pgpass .my.cnf
  .cargo/credentials .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json .vault-token .password-store
  .local/share/keyrings .cache/huggingface/token .mozilla .codex .claude .claude.json .env
  .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .bash_history .zsh_history .python_history .node_repl_history
  .local/share/fish .local/share/uv/credentials .m2/settings-security.xml .ivy2/.credentials .sbt/.credentials
  .pub-cache/credentials.json Library/Keychains Library/Cookies`.split(/\s+/);
const IN_CONFIG = `gh hub glab-cli gcloud git/credentials op rclone temporalio fish google-chrome chromium containers
  pypoetry/auth.toml composer/auth.json pnpm/auth.ini`.split(/\s+/);
const OF_SYSTEM = [
  '/etc/shadow',
  '/etc/gshadow',
  '/etc/ssl/private',
  ...['rsa', 'ecdsa', 'ed25519'].map((kind) => `/etc/ssh/ssh_host_${kind}_key`),
];

/** Each is a variable that moves a login. After a slash comes the login's place in the folder that the variable names. */
const MOVED =
  `SSH_AUTH_SOCK XDG_RUNTIME_DIR XAUTHORITY KRB5CCNAME GNUPGHOME PASSWORD_STORE_DIR OP_CONFIG_DIR NETRC HISTFILE
  ZDOTDIR KUBECONFIG DOCKER_CONFIG DOCKER_HOST DOCKER_CERT_PATH REGISTRY_AUTH_FILE HELM_REGISTRY_CONFIG
  GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG AZURE_CONFIG_DIR AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE
  CODEX_HOME CLAUDE_CONFIG_DIR GEMINI_CLI_HOME/.gemini GH_CONFIG_DIR GLAB_CONFIG_DIR PGPASSFILE PGSERVICEFILE RCLONE_CONFIG
  KAGGLE_CONFIG_DIR DATABRICKS_CONFIG_FILE FLY_CONFIG_DIR TEMPORAL_TLS_CLIENT_KEY_PATH TEMPORAL_CONFIG_FILE
  HF_HOME/token HF_HOME/stored_tokens COMPOSER_HOME/auth.json POETRY_CONFIG_DIR/auth.toml UV_CREDENTIALS_DIR
  PULUMI_HOME/credentials.json`.split(/\s+/);

export function credentialsOf(homes: string[], moved: Record<string, string>, env: Env, workspace: string): string[] {
  const byVariable = MOVED.flatMap((entry) => {
    const [name = '', inside = ''] = entry.split('/');
    const value = env[name]?.replace(/^(unix:\/\/|FILE:)/, '');
    return pathsIn({ [name]: value }, [name]).map((path) => join(path, inside));
  });
  // A variable such as VAULT_TOKEN_FILE says by its name what its file holds. One in the workspace is the project's own.
  const secretNames = Object.keys(env).filter((name) => looksSecret(name, ''));
  const byName = pathsIn(env, secretNames)
    .map(realOrFuture)
    .filter((path) => lstatOrNothing(path)?.isFile() && !isWithin(workspace, path))
    // Variables such as CREDENTIAL_HELPER name a program.
    .filter((path) => ((lstatOrNothing(path)?.mode ?? 0) & 0o111) === 0);
  return [
    ...[...IN_HOME, ...IN_CONFIG.map((name) => `.config/${name}`)].flatMap((usual) => placesOf(usual, homes, moved)),
    ...OF_SYSTEM,
    ...byVariable,
    ...byName,
  ];
}
