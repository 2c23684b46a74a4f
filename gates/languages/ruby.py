"""Ruby: RSpec, or `rake test`."""

from gates.languages.base.command_toolchain import BuildCommands, CommandToolchain
from gates.languages.base.project_shell import RequiredTool
from gates.languages.base.test_syntax import (
    SELECTS,
    Dialect,
    Trick,
    either,
    named,
    titled,
)

_BUNDLER = RequiredTool("bundle", "test_runner", "Install Ruby and Bundler.")


class Ruby(CommandToolchain):
    name = "ruby"
    version_command = "ruby --version"
    suffixes = (".rb",)
    manifests = ("Gemfile",)
    grammar = "tree_sitter_ruby"
    syntax_command = "ruby -c"
    commands = (
        BuildCommands(".rspec", _BUNDLER, "", "bundle exec rspec"),
        BuildCommands("spec/spec_helper.rb", _BUNDLER, "", "bundle exec rspec"),
        BuildCommands("", _BUNDLER, "", "bundle exec rake test"),
    )
    test_syntax = Dialect(
        either(named("method", "test_"), titled("call", "method", "x?(it|test|specify)")),
        r"assert|refute|expect[({]|.*\.must_",
        r"^x(it|specify|describe|context)|(do|\b)(skip|pending)",
        group_name=titled("call", "method", "x?(describe|context)"),
    )
    tricks = (Trick(r"(^|/)\.rspec$", r"--(tag|exclude-pattern|pattern|dry-run|failure-exit-code|example)", SELECTS),)
