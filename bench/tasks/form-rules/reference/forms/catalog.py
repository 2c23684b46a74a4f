from forms.fields import Choice, Same, Text, Whole

SIGN_UP = {
    "handle": Text(longest=8, shortest=3, pattern="[a-z]+|[0-9]+"),
    "password": Text(shortest=6),
    "again": Same("password"),
    "age": Whole(least=0, most=130, required=False),
    "plan": Choice(["free", "team"]),
}
