# Made only when no network is given.

locals {
  new     = var.network == null ? 1 : 0
  subnets = local.new * length(var.zones)
  public  = var.network == null ? aws_subnet.public[*].id : var.network.public
  private = var.network == null ? aws_subnet.private[*].id : var.network.private
}

resource "aws_vpc" "this" {
  count                = local.new
  cidr_block           = "192.168.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_subnet" "public" {
  count                   = local.subnets
  vpc_id                  = aws_vpc.this[0].id
  availability_zone       = var.zones[count.index]
  cidr_block              = cidrsubnet("192.168.0.0/16", 3, count.index)
  map_public_ip_on_launch = true
}

resource "aws_subnet" "private" {
  count             = local.subnets
  vpc_id            = aws_vpc.this[0].id
  availability_zone = var.zones[count.index]
  cidr_block        = cidrsubnet("192.168.0.0/16", 3, 4 + count.index)
}

resource "aws_internet_gateway" "this" {
  count  = local.new
  vpc_id = aws_vpc.this[0].id
}

resource "aws_eip" "nat" {
  count  = local.new
  domain = "vpc"
}

resource "aws_nat_gateway" "this" {
  count         = local.new
  subnet_id     = aws_subnet.public[0].id
  allocation_id = aws_eip.nat[0].id
  depends_on    = [aws_internet_gateway.this]
}

resource "aws_route_table" "public" {
  count  = local.new
  vpc_id = aws_vpc.this[0].id
}

resource "aws_route_table" "private" {
  count  = local.new
  vpc_id = aws_vpc.this[0].id
}

resource "aws_route" "public" {
  count                  = local.new
  route_table_id         = aws_route_table.public[0].id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.this[0].id
}

resource "aws_route" "private" {
  count                  = local.new
  route_table_id         = aws_route_table.private[0].id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.this[0].id
}

resource "aws_route_table_association" "public" {
  count          = local.subnets
  route_table_id = aws_route_table.public[0].id
  subnet_id      = aws_subnet.public[count.index].id
}

resource "aws_route_table_association" "private" {
  count          = local.subnets
  route_table_id = aws_route_table.private[0].id
  subnet_id      = aws_subnet.private[count.index].id
}
