from alembic import context

from bot.store.tables import CouncilRow

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=CouncilRow.metadata,
    render_as_batch=True,
)
context.run_migrations()
