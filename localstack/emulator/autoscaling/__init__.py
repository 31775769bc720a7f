"""Auto Scaling, built on LocalStack's EC2."""
