"""Credential formats, as RE2 patterns. The secret is the pattern's group if it has one, else the whole match."""

_WORD = "[A-Za-z0-9]"
_URL_SAFE = r"[\w-]"
_HEX = "[0-9a-f]"
_BASE64 = "[A-Za-z0-9+/]"
_IS = r"""["'`\]]{0,2}\s{0,8}(?::=|=>|[:=])\s{0,8}"""

PRIVATE_KEY = "private key"
URL_PASSWORD = "password in a URL"

FORMATS = {
    "AWS access key id": r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "AWS secret key": rf"""(?i:aws.{{0,12}}secret.{{0,12}}|secret_?access_?key){_IS}["']?({_BASE64}{{40}})""",
    "Azure storage key": rf"(?:AccountKey|SharedAccessKey)=({_BASE64}{{40,86}}={{0,2}})",
    "Azure client secret": r"\b[\w~.]{3}\dQ~[\w~.-]{31,34}",
    "Google API key": rf"\bAIza{_URL_SAFE}{{35}}",
    "Google OAuth secret": rf"\bGOCSPX-{_URL_SAFE}{{28}}",
    "Google access token": rf"\bya29\.{_URL_SAFE}{{50,}}",
    "Alibaba access key id": rf"\bLTAI{_WORD}{{20}}\b",
    "DigitalOcean token": rf"\bdo[opr]_v1_{_HEX}{{64}}",
    "Heroku key": rf"\bHRKU-{_URL_SAFE}{{36,}}",
    "Fly.io token": rf"\bfo1_{_URL_SAFE}{{43}}",
    "Netlify token": rf"\bnfp_{_WORD}{{36}}",
    "GitHub token": rf"\bgh[pousr]_{_WORD}{{36,}}",
    "GitHub fine-grained token": r"\bgithub_pat_\w{60,}",
    "GitLab token": rf"\bgl(?:pat|ptt|rt|dt|oas)-{_URL_SAFE}{{20,}}",
    "Atlassian token": r"\bATATT3[\w=-]{100,}",
    "npm token": rf"\bnpm_{_WORD}{{36}}",
    "PyPI token": rf"\bpypi-AgE{_URL_SAFE}{{50,}}",
    "RubyGems key": rf"\brubygems_{_HEX}{{48}}",
    "NuGet key": r"\boy2[a-z0-9]{43}\b",
    "Docker Hub token": rf"\bdckr_pat_{_URL_SAFE}{{27,}}",
    "Slack token": r"\bxox[abeprs]-\d[A-Za-z0-9-]{24,}",
    "Slack app token": r"\bxapp-\d-[A-Za-z0-9-]{30,}",
    "Slack webhook": rf"hooks\.slack\.com/(?:services|workflows)/T{_WORD}+/{_WORD}+/({_WORD}{{20,}})",
    "Discord webhook": rf"discord(?:app)?\.com/api/webhooks/\d+/({_URL_SAFE}{{60,}})",
    "Discord bot token": rf"\b[MNO]{_WORD}{{23,25}}\.{_URL_SAFE}{{6}}\.{_URL_SAFE}{{27,38}}",
    "Telegram bot token": rf"\d{{8,10}}:AA{_URL_SAFE}{{33}}",
    "Stripe key": rf"\b[sr]k_(?:live|test)_{_WORD}{{24,}}",
    "Stripe webhook secret": rf"\bwhsec_{_BASE64}{{32,}}",
    "Square token": rf"\bsq0(?:atp|csp)-{_URL_SAFE}{{22,}}",
    "Shopify token": rf"\bshp(?:at|ca|pa|ss)_{_HEX}{{32}}",
    "Anthropic key": rf"\bsk-ant-{_URL_SAFE}{{40,}}",
    "OpenAI key": rf"\bsk-(?:(?:proj|svcacct|admin)-{_URL_SAFE}{{40,}}|{_WORD}{{48}}\b)",
    "OpenRouter key": rf"\bsk-or-v1-{_HEX}{{64}}",
    "Hugging Face token": rf"\bhf_{_WORD}{{34}}\b",
    "Groq key": rf"\bgsk_{_WORD}{{52}}",
    "xAI key": rf"\bxai-{_WORD}{{80}}",
    "Perplexity key": rf"\bpplx-{_WORD}{{48}}",
    "Replicate token": rf"\br8_{_WORD}{{37}}\b",
    "SendGrid key": rf"\bSG\.{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43}}",
    "Mailgun key": rf"\bkey-{_HEX}{{32}}\b",
    "Mailchimp key": rf"\b{_HEX}{{32}}-us\d{{1,2}}\b",
    "Twilio key": rf"\bSK{_HEX}{{32}}\b",
    "Vault token": rf"\bhv[sb]\.{_URL_SAFE}{{24,}}",
    "Terraform Cloud token": rf"\b{_WORD}{{14}}\.atlasv1\.{_URL_SAFE}{{60,}}",
    "Doppler token": r"\bdp\.(?:pt|st|sa)\.[\w.-]{40,}",
    "Pulumi token": rf"\bpul-{_HEX}{{40}}",
    "Databricks token": rf"\bdapi{_HEX}{{32}}",
    "PlanetScale token": rf"\bpscale_(?:tkn|pw|oauth)_{_URL_SAFE}{{32,}}",
    "Supabase token": rf"\b(?:sbp_{_HEX}{{40}}|sb_secret_{_URL_SAFE}{{30,}})",
    "Grafana token": r"\bgl(?:sa_\w{41}|c_[A-Za-z0-9+/]{32,})",
    "New Relic key": r"\bNRAK-[A-Z0-9]{27}",
    "Sentry token": r"\bsntry[su]_[\w+/=]{60,}",
    "Postman key": rf"\bPMAK-{_HEX}{{24}}-{_HEX}{{34}}",
    "Linear key": rf"\blin_api_{_WORD}{{40}}",
    "Notion token": rf"\b(?:ntn_{_WORD}{{46}}|secret_{_WORD}{{43}})\b",
    "age key": r"\bAGE-SECRET-KEY-1[A-Z0-9]{58}",
    "JSON web token": rf"\beyJ{_URL_SAFE}{{10,}}\.eyJ{_URL_SAFE}{{10,}}\.{_URL_SAFE}{{20,}}",
    # Between the armour and the key there may be headers, escaped line ends, and the quotes of a string in parts.
    PRIVATE_KEY: (
        r"""-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:[\s"'+,]|\\[rn]|[A-Z][\w-]+: [^\n\\]*)*"""
        rf"""((?:{_BASE64}{{20,}}=*(?:[\s"',]|\\[rn])*)+)"""
    ),
    URL_PASSWORD: r"""[a-z]://[^\s:/@"'`]*:([^\s/@"'`]{4,})@[\w\[]""",
}
"""Patterns of known credential formats, by kind."""

ASSIGNED = "secret in an assignment"
BEARER = "bearer token"
RANDOM = "random-looking string"
_NAME = (
    r"(?i:passw(?:or)?d|passphrase|pwd|_pass|secret|token|credentials?|(?:api|access|auth|private|signing)[_.-]?key)"
)
_VALUE = r"""[^\s"'`]"""

SUSPECTS = {
    ASSIGNED: rf"""{_NAME}(?i:[_.-]?(?:key|base|value|\d))*(?:: ?\w{{3,6}} )?{_IS}[bru]?["'`]?({_VALUE}{{10,}})""",
    BEARER: r"\b(?:Bearer|Basic) ([\w+/.~-]{20,}=*)",
    RANDOM: r"""(?m)(?:["'`]|^[\w. -]+[:=] ?)([\w+/-]{20,}=?=?)(?:["'`]|\r?$)""",
}
"""Patterns whose matches are credentials only if the matched value also looks like one."""
