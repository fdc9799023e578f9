"""The filters of `{{name | filter(argument)}}` and of `via`."""
