{
  autoScaler: !shows [true, "autoscaling:SetDesiredCapacity"],
  awsLoadBalancerController: !shows [true, "elasticloadbalancing:CreateListener"],
  certManager: !shows [true, "route53:GetChange"],
  ebsCSIController: !shows [true, AmazonEBSCSIDriverPolicy],
  efsCSIController: !shows [true, AmazonEFSCSIDriverPolicy],
  externalDNS: !shows [true, "route53:ListTagsForResource"],
  imageBuilder: !shows [true, AmazonEC2ContainerRegistryPowerUser]
}
