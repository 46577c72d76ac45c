"""Makes up a value for a JSON schema."""


def fill(schema, rng, words="Some words.", most=2):
    """A list has at most `most` items, unless its schema needs more."""
    if "Code checks it" in schema.get("description", ""):  # A made-up citation would be refused.
        return []
    if "enum" in schema:
        return rng.choice(schema["enum"])
    match schema["type"]:
        case "object":
            return {key: fill(each, rng, words, most) for key, each in schema["properties"].items()}
        case "array":
            least, item = schema.get("minItems", 0), schema["items"]
            length = rng.randint(least, max(least, min(schema.get("maxItems", most), most)))
            if len(item.get("enum", ())) >= length > 0:
                return rng.sample(item["enum"], length)
            return [fill(item, rng, words, most) for _ in range(length)]
        case "boolean":
            return rng.random() < 0.7
        case "integer":
            return rng.randint(0, 2)
    return f"{words} {rng.randrange(10**6)}"
