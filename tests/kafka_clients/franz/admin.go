package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
)

func administer(ctx context.Context, c *command) (object, error) {
	client, err := c.connect()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if result, err := ask(ctx, kadm.NewClient(client), c); result != nil {
		return result, err
	}
	return object{}, change(ctx, kadm.NewClient(client), c)
}

// ask gives nil for an op that is not a question.
func ask(ctx context.Context, admin *kadm.Client, c *command) (object, error) {
	result := object{}
	switch c.Op {
	case "offset_at":
		offsets, err := admin.ListOffsetsAfterMilli(ctx, c.Time, c.Topic)
		return object{"offset": offsets[c.Topic][0].Offset}, errors.Join(err, offsets.Error())
	case "topics":
		topics, err := admin.ListTopics(ctx)
		for name, topic := range topics {
			result[name] = len(topic.Partitions)
		}
		return result, errors.Join(err, topics.Error())
	case "configs":
		resources, err := admin.DescribeTopicConfigs(ctx, c.Topic)
		resource, missing := resources.On(c.Topic, nil)
		for _, config := range resource.Configs {
			result[config.Key] = config.Value
		}
		return result, errors.Join(err, missing, resource.Err)
	case "groups":
		groups, err := admin.ListGroups(ctx)
		return object{"names": groups.Groups()}, err
	case "group":
		groups, err := admin.DescribeGroups(ctx, c.Group)
		group := groups[c.Group]
		return object{"state": group.State, "members": len(group.Members)}, errors.Join(err, group.Err)
	case "committed":
		commits, err := admin.FetchOffsets(ctx, c.Group)
		offsets := []int64{}
		for _, commit := range commits.Sorted() {
			if commit.Topic == c.Topic {
				offsets = append(offsets, commit.At)
			}
		}
		return object{"offsets": offsets}, errors.Join(err, commits.Error())
	}
	return nil, nil
}

func change(ctx context.Context, admin *kadm.Client, c *command) error {
	switch c.Op {
	case "create_topic":
		_, err := admin.CreateTopic(ctx, int32(c.Partitions), -1, c.Configs, c.Topic)
		return err
	case "set_configs":
		var changes []kadm.AlterConfig
		for name, value := range c.Configs {
			changes = append(changes, kadm.AlterConfig{Name: name, Value: value})
		}
		answers, err := admin.AlterTopicConfigs(ctx, changes, c.Topic)
		answer, missing := answers.On(c.Topic, nil)
		return errors.Join(err, missing, answer.Err)
	case "add_partitions":
		answers, err := admin.UpdatePartitions(ctx, c.Partitions, c.Topic)
		if answer := answers[c.Topic]; answer.Err != nil {
			return fmt.Errorf("%w: %s", answer.Err, answer.ErrMessage)
		}
		return err
	case "delete_records":
		answers, err := admin.DeleteRecords(ctx, kadm.Offsets{c.Topic: {0: {Topic: c.Topic, At: c.Offset}}})
		return errors.Join(err, answers.Error())
	case "delete_topic":
		_, err := admin.DeleteTopic(ctx, c.Topic)
		return err
	case "delete_group":
		_, err := admin.DeleteGroup(ctx, c.Group)
		return err
	}
	return fmt.Errorf("no such op: %s", c.Op)
}
