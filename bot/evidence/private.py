"""Names of files that hold keys, which nobody means to share along with their neighbours."""

import re

_PRIVATE = re.compile(
    r"""\.env.* | .*\.env | \.flaskenv | \.dev\.vars | \.secrets?(\..*)? | \.vault[-_].*
    | \.(git|hg|svn|ssh|gnupg|aws|azure|kube|docker|config|local|terraform|direnv)
    | \.(git-credentials|netrc|npmrc|yarnrc(\.yml)?|pypirc|pgpass|my\.cnf|htpasswd|s3cfg|boto)
    | \..*_history | id_(rsa|dsa|ecdsa|ed25519) | .*\.(pem|key|p12|pfx|tfstate)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def is_private(name: str) -> bool:
    return bool(_PRIVATE.fullmatch(name))
