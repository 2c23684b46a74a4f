"""Makes up credentials in their issuers' formats, at run time, so that the repository holds none."""

import re
import string
from random import Random

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "-_",
    "C": string.ascii_uppercase + "234567",
    "l": string.ascii_lowercase + string.digits,
    "h": "0123456789abcdef",
    "d": string.digits,
}
_ARMOUR = "-----{} RSA PRIVATE KEY-----"

# `<a36>` is 36 random characters of the alphabet `a`.
TOKENS = {
    "AWS access key id": "AKIA<C16>",
    "Azure storage key": "AccountKey=<b86>==",
    "Azure client secret": "<a3>8Q~<u34>",
    "Google API key": "AIza<u35>",
    "Google OAuth secret": "GOCSPX-<u28>",
    "Google access token": "ya29.<u120>",
    "Alibaba access key id": "LTAI<a20>",
    "DigitalOcean token": "dop_v1_<h64>",
    "Heroku key": "HRKU-<u60>",
    "Fly.io token": "fo1_<u43>",
    "Netlify token": "nfp_<a36>",
    "GitHub token": "ghp_<a36>",
    "GitHub fine-grained token": "github_pat_<a22>_<a59>",
    "GitLab token": "glpat-<u20>",
    "Atlassian token": "ATATT3<u177>=<C8>",
    "npm token": "npm_<a36>",
    "PyPI token": "pypi-AgEIcHlwaS5vcmc<u140>",
    "RubyGems key": "rubygems_<h48>",
    "NuGet key": "oy2<l43>",
    "Docker Hub token": "dckr_pat_<u27>",
    "Slack token": "xoxb-<d12>-<d13>-<a24>",
    "Slack app token": "xapp-1-A<C10>-<d13>-<h64>",
    "Slack webhook": "https://hooks.slack.com/services/T<C8>/B<C10>/<a24>",
    "Discord webhook": "https://discord.com/api/webhooks/<d18>/<u68>",
    "Discord bot token": "M<a25>.<u6>.<u38>",
    "Telegram bot token": "<d10>:AA<u33>",
    "Stripe key": "sk_live_<a24>",
    "Stripe webhook secret": "whsec_<a32>",
    "Square token": "sq0atp-<u22>",
    "Shopify token": "shpat_<h32>",
    "Anthropic key": "sk-ant-api03-<u93>AA",
    "OpenAI key": "sk-proj-<u74>T3BlbkFJ<u74>",
    "OpenRouter key": "sk-or-v1-<h64>",
    "Hugging Face token": "hf_<a34>",
    "Groq key": "gsk_<a52>",
    "xAI key": "xai-<a80>",
    "Perplexity key": "pplx-<a48>",
    "Replicate token": "r8_<a37>",
    "SendGrid key": "SG.<u22>.<u43>",
    "Mailgun key": "key-<h32>",
    "Mailchimp key": "<h32>-us<d2>",
    "Twilio key": "SK<h32>",
    "Vault token": "hvs.<u95>",
    "Terraform Cloud token": "<a14>.atlasv1.<u67>",
    "Doppler token": "dp.pt.<a43>",
    "Pulumi token": "pul-<h40>",
    "Databricks token": "dapi<h32>",
    "PlanetScale token": "pscale_tkn_<u43>",
    "Supabase token": "sbp_<h40>",
    "Grafana token": "glsa_<a32>_<h8>",
    "New Relic key": "NRAK-<C27>",
    "Sentry token": "sntryu_<h64>",
    "Postman key": "PMAK-<h24>-<h34>",
    "Linear key": "lin_api_<a40>",
    "Notion token": "ntn_<d11><a35>",
    "age key": "AGE-SECRET-KEY-1<C58>",
    "JSON web token": "eyJ<u33>.eyJ<u71>.<u43>",
    "private key": _ARMOUR.format("BEGIN") + "\n<b64>" * 6 + "\n" + _ARMOUR.format("END"),
    "password in a URL": "postgres://app:<a16>@db.internal:5432/shop",
}
LINES = {
    "AWS secret key": ["aws_secret_access_key = <b40>"],
    "secret in an assignment": [
        'API_KEY = "<h32>"',
        '"client_secret": "<a24>",',
        "DB_PASSWORD=<a20>",
        "token = '<l40>'",
    ],
    "bearer token": ['headers = {"Authorization": "Bearer <a40>"}'],
    "random-looking string": ['connect("<a24>")', 'value = "<b44>"'],
}


def made_up(template: str, random: Random) -> str:
    return re.sub(r"<(\w)(\d+)>", lambda slot: "".join(random.choices(_ALPHABETS[slot[1]], k=int(slot[2]))), template)


def planted(random: Random) -> list[tuple[str, str]]:
    """One line or block of each kind, with the kind. Tokens stand under a name that gives nothing away."""
    tokens = [(kind, f'setting = """{made_up(template, random)}"""') for kind, template in TOKENS.items()]
    return tokens + [(kind, made_up(template, random)) for kind, templates in LINES.items() for template in templates]
