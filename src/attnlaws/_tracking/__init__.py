"""The MLflow mirror of the stored files. Nothing else imports MLflow."""
