"""What LocalStack's EC2 lacks, or allows and AWS does not."""
